// Package apachetest runs Debian's Apache ZooKeeper, standalone and on loopback, for tests built
// with the tag compat. A missing Java or ZooKeeper fails the test.
package apachetest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// ClassPath holds ZooKeeper's server, client and tools, and a logger that writes to standard error.
const ClassPath = "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar"

// startTimeout bounds the wait for a start. It only ever runs out on a failure.
const startTimeout = 2 * time.Minute

// Options may all be left empty.
type Options struct {
	DataDir   string   // a temporary folder by default
	Address   string   // a loopback host:port; a free port by default
	Config    []string // further zoo.cfg lines, which win over the defaults
	JavaFlags []string // such as "-Dzookeeper.snapshot.compression.method=gz"
}

// Server is one running ZooKeeper.
type Server struct {
	Address string // for clients
	DataDir string // holds version-2

	process *os.Process
	exited  chan struct{}
	logFile string
}

// Start returns once ZooKeeper serves, and stops it when the test ends. TTL nodes and all
// four-letter words are on; the admin server and the connection limit are off.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	dir := t.TempDir()
	s := &Server{
		Address: options.Address,
		DataDir: options.DataDir,
		exited:  make(chan struct{}),
		logFile: filepath.Join(dir, "log"),
	}
	if s.DataDir == "" {
		s.DataDir = t.TempDir()
	}
	if s.Address == "" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		s.Address = listener.Addr().String()
		must(t, listener.Close())
	}
	host, port, err := net.SplitHostPort(s.Address)
	must(t, err)
	config := filepath.Join(dir, "zoo.cfg")
	must(t, os.WriteFile(config, fmt.Appendf(nil, `dataDir=%s
clientPortAddress=%s
clientPort=%s
admin.enableServer=false
extendedTypesEnabled=true
maxClientCnxns=0
4lw.commands.whitelist=*
%s
`, s.DataDir, host, port, strings.Join(options.Config, "\n")), 0o600))

	log, err := os.Create(s.logFile)
	must(t, err)
	defer log.Close()
	java := exec.Command("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
	java.Args = append(java.Args, "-Dzookeeper.jmx.log4j.disable=true")
	java.Args = append(java.Args, options.JavaFlags...)
	java.Args = append(java.Args, "-cp", ClassPath, "org.apache.zookeeper.server.quorum.QuorumPeerMain", config)
	java.Stdout, java.Stderr = log, log
	must(t, java.Start())
	s.process = java.Process
	go func() {
		_ = java.Wait() // it ends by a signal, or is reported below with its log
		close(s.exited)
	}()
	t.Cleanup(s.Stop)

	for deadline := time.Now().Add(startTimeout); !s.serving(); {
		select {
		case <-s.exited:
			t.Fatalf("Apache ZooKeeper exited:\n%s", s.Log())
		case <-time.After(50 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			t.Fatalf("Apache ZooKeeper did not start:\n%s", s.Log())
		}
	}
	return s
}

// serving asks with a four-letter word, since a session would change the data.
func (s *Server) serving() bool {
	conn, err := net.DialTimeout("tcp", s.Address, time.Second)
	if err != nil {
		return false
	}
	defer conn.Close()
	if conn.SetDeadline(time.Now().Add(2*time.Second)) != nil {
		return false
	}
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return false
	}
	answer, _ := io.ReadAll(conn) // whatever arrived decides
	return bytes.Contains(answer, []byte("Mode: "))
}

// Stop kills the process and waits for its end. Acknowledged writes are on disk. It may be repeated.
func (s *Server) Stop() {
	_ = s.process.Kill() // fails only if it has exited already
	<-s.exited
}

// Log returns what ZooKeeper has logged so far.
func (s *Server) Log() string {
	text, err := os.ReadFile(s.logFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
