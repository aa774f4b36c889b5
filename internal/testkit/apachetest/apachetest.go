// Package apachetest runs Apache ZooKeeper on loopback, for tests built with the tag compat. It
// is Debian's, unless ZOOKEEPER_CLASSPATH names another. A missing Java or ZooKeeper fails the test.
package apachetest

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// startTimeout bounds the wait for a start. It only ever runs out on a failure.
const startTimeout = 2 * time.Minute

// Options may all be left empty.
type Options struct {
	DataDir   string   // a temporary folder by default
	Address   string   // a loopback host:port; a free port by default
	Config    []string // further zoo.cfg lines, which win over the defaults
	JavaFlags []string // such as "-Dzookeeper.snapshot.compression.method=gz"
	// ConfigFile is a whole zoo.cfg, in place of Config and the defaults. DataDir and Address must agree with it.
	ConfigFile string
	ClassPath  string // ChosenClassPath by default
}

// Server is one running ZooKeeper.
type Server struct {
	Address string // for clients
	DataDir string // holds version-2

	t       testing.TB
	process *os.Process
	exited  chan struct{}
	logFile string
}

// Start returns once ZooKeeper serves, and stops it when the test ends. TTL nodes and all
// four-letter words are on; the admin server and the connection limit are off.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	s := Launch(t, options)
	s.WaitServing()
	return s
}

// Launch is Start without the wait.
func Launch(t testing.TB, options Options) *Server {
	t.Helper()
	s := &Server{
		Address: options.Address,
		DataDir: options.DataDir,
		t:       t,
		exited:  make(chan struct{}),
		logFile: filepath.Join(t.TempDir(), "log"),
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
	config := options.ConfigFile
	if config == "" {
		config = s.writeConfig(options.Config)
	}
	log, err := os.Create(s.logFile)
	must(t, err)
	defer log.Close()
	java := exec.Command("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
	java.Args = append(java.Args, "-Dzookeeper.jmx.log4j.disable=true")
	java.Args = append(java.Args, options.JavaFlags...)
	java.Args = append(java.Args, "-cp", cmp.Or(options.ClassPath, ChosenClassPath()))
	java.Args = append(java.Args, "org.apache.zookeeper.server.quorum.QuorumPeerMain", config)
	java.Stdout, java.Stderr = log, log
	must(t, java.Start())
	s.process = java.Process
	go func() {
		_ = java.Wait() // it ends by a signal, or WaitServing reports it with its log
		close(s.exited)
	}()
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) writeConfig(lines []string) (path string) {
	host, port, err := net.SplitHostPort(s.Address)
	must(s.t, err)
	path = filepath.Join(filepath.Dir(s.logFile), "zoo.cfg")
	must(s.t, os.WriteFile(path, fmt.Appendf(nil, `dataDir=%s
clientPortAddress=%s
clientPort=%s
admin.enableServer=false
extendedTypesEnabled=true
maxClientCnxns=0
4lw.commands.whitelist=*
%s
`, s.DataDir, host, port, strings.Join(lines, "\n")), 0o600))
	return path
}

// WaitServing waits until the server takes sessions.
func (s *Server) WaitServing() {
	s.t.Helper()
	for deadline := time.Now().Add(startTimeout); s.Field("Mode") == ""; {
		select {
		case <-s.exited:
			s.t.Fatalf("Apache ZooKeeper exited:\n%s", s.Log())
		case <-time.After(50 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("Apache ZooKeeper did not start:\n%s", s.Log())
		}
	}
}

// Field returns a line of the answer to srvr, or "". Unlike a session, that does not change the data.
func (s *Server) Field(name string) string {
	conn, err := net.DialTimeout("tcp", s.Address, time.Second)
	if err != nil {
		return ""
	}
	defer conn.Close()
	if conn.SetDeadline(time.Now().Add(2*time.Second)) != nil {
		return ""
	}
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return ""
	}
	answer, _ := io.ReadAll(conn) // whatever arrived decides
	_, rest, _ := strings.Cut(string(answer), name+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// Version returns the release of a server that is serving, such as 3.9.4.
func (s *Server) Version() string {
	release, _, _ := strings.Cut(s.Field("Zookeeper version"), "-")
	return release
}

// Signal sends the process a signal.
func (s *Server) Signal(signal syscall.Signal) {
	_ = s.process.Signal(signal) // fails only if it has exited already
}

// Exited is closed once the process has ended.
func (s *Server) Exited() <-chan struct{} { return s.exited }

// Stop kills the process and waits for its end. Acknowledged writes are on disk. It may be repeated.
func (s *Server) Stop() {
	s.Signal(syscall.SIGKILL)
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
