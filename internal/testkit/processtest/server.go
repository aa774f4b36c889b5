// Package processtest runs real paddock processes for tests, on loopback, with
// the means to kill, pause and partition them. All ends with the test.
package processtest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/servertest"
)

// build keeps one binary per test package under bin/, where go build finds it up to date the next time.
var build = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	binary := filepath.Join(root, "bin", filepath.Base(os.Args[0]), "paddock")
	race := "-race=" + strconv.FormatBool(raceDetector)
	cmd := exec.Command("go", "build", "-pgo=off", race, "-o", binary, "./cmd/paddock")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build paddock: %w\n%s", err, out)
	}
	return binary, nil
})

// Binary returns the path of a freshly built paddock.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// FreeAddr returns an unused loopback address. Its port is below the range that
// outgoing connections draw from, so it stays free while its server restarts.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range 100 {
		if l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(10000+rand.IntN(22000))); err == nil {
			l.Close()
			return l.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}

// Server is one `paddock serve`, which can be stopped and started again.
type Server struct {
	ID       int
	Addr     string // the client port
	PeerAddr string
	DataDir  string
	Config   string // the path of its zoo.cfg
	// Wrap, if set, is a command that runs the server's command line, such as a shell with a ulimit.
	Wrap []string
	// Binary, if set, is another build to run in place of this source's.
	Binary string
	// Flags are added to its command line.
	Flags []string

	t       testing.TB
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// New prepares a server, without starting it. lines are added to its zoo.cfg.
func New(t testing.TB, id int, lines ...string) *Server {
	t.Helper()
	dir := t.TempDir()
	s := &Server{
		ID:       id,
		Addr:     FreeAddr(t),
		PeerAddr: FreeAddr(t),
		t:        t,
		DataDir:  filepath.Join(dir, "data"),
		Config:   filepath.Join(dir, "zoo.cfg"),
		logPath:  filepath.Join(dir, "log"),
	}
	host, port, _ := net.SplitHostPort(s.Addr)
	s.Configure("dataDir="+s.DataDir, "clientPortAddress="+host, "clientPort="+port, "tickTime=2000",
		"maxClientCnxns=0", "admin.enableServer=false", "4lw.commands.whitelist=*")
	s.Configure(lines...)
	s.Wipe()
	t.Cleanup(func() {
		s.Kill()
		log := s.Log()
		if t.Failed() {
			t.Logf("the log of server %d ends:\n%s", id, log[max(0, len(log)-6000):])
		} else if brokeAnInvariant(log) {
			t.Errorf("server %d broke an invariant:\n%s", id, log)
		}
	})
	return s
}

func brokeAnInvariant(log string) bool {
	signs := []string{"\npanic: ", "replicas differ", "WARNING: DATA RACE"}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(log, sign) })
}

// Start starts a standalone server and waits until it serves.
func Start(t testing.TB, lines ...string) *Server {
	t.Helper()
	s := New(t, 1, lines...)
	s.Start()
	s.WaitServing()
	return s
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) appendTo(path string) *os.File {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	s.check(err)
	return f
}

// Configure adds lines to the zoo.cfg. The last line for a key wins.
func (s *Server) Configure(lines ...string) {
	f := s.appendTo(s.Config)
	defer f.Close()
	_, err := f.WriteString(strings.Join(lines, "\n") + "\n")
	s.check(err)
}

// Wipe empties the data folder of a stopped server, but for myid.
func (s *Server) Wipe() {
	s.check(os.RemoveAll(s.DataDir))
	s.check(os.MkdirAll(s.DataDir, 0o700))
	s.check(os.WriteFile(filepath.Join(s.DataDir, "myid"), []byte(strconv.Itoa(s.ID)+"\n"), 0o600))
}

// Start starts the process, and does not wait for it to serve.
func (s *Server) Start() {
	s.t.Helper()
	log := s.appendTo(s.logPath)
	defer log.Close()
	serve := []string{cmp.Or(s.Binary, Binary(s.t)), "serve", "--config", s.Config}
	args := slices.Concat(s.Wrap, serve, s.Flags)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = dieWithParent()
	s.check(cmd.Start())
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Server.Wait reads the outcome from ProcessState
		close(exited)
	}()
}

// Pid returns the id of the process.
func (s *Server) Pid() int { return s.cmd.Process.Pid }

// Running reports whether the process exists.
func (s *Server) Running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.cmd != nil
	}
}

func (s *Server) signal(sig syscall.Signal) {
	if s.Running() {
		_ = s.cmd.Process.Signal(sig) // it may have just exited
	}
}

// Wait waits for the process to exit, and returns its exit code.
func (s *Server) Wait() int {
	s.t.Helper()
	servertest.Eventually(s.t, "the server has exited", func() bool { return !s.Running() })
	return s.cmd.ProcessState.ExitCode()
}

// Kill is kill -9.
func (s *Server) Kill() {
	s.signal(syscall.SIGKILL)
	if s.cmd != nil {
		<-s.exited
	}
}

// Terminate sends SIGTERM and returns the exit code.
func (s *Server) Terminate() int {
	s.signal(syscall.SIGTERM)
	return s.Wait()
}

// Pause freezes the process.
func (s *Server) Pause() { s.signal(syscall.SIGSTOP) }

// Resume continues a paused process.
func (s *Server) Resume() { s.signal(syscall.SIGCONT) }

// Log returns all that the server has logged, in every run.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.logPath)
	return string(log)
}

// Word returns the answer to a four-letter word, or "" if none comes soon.
func (s *Server) Word(word string) string {
	conn, err := net.DialTimeout("tcp", s.Addr, time.Second)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(conn, word)
	answer, _ := io.ReadAll(conn)
	return string(bytes.TrimSpace(answer))
}

// Field returns the value of a line of srvr, such as "Mode", or "" if the server is not serving.
func (s *Server) Field(name string) string {
	_, rest, _ := strings.Cut(s.Word("srvr"), "\n"+name+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// WaitServing waits until the server serves.
func (s *Server) WaitServing() {
	s.t.Helper()
	servertest.Eventually(s.t, fmt.Sprintf("server %d serves", s.ID), func() bool {
		if !s.Running() {
			s.t.Fatalf("server %d has exited", s.ID)
		}
		return s.Field("Mode") != ""
	})
}
