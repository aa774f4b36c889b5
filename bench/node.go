package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/paddock/paddock/client"
)

const (
	startLimit   = 10 * time.Minute
	pollInterval = 10 * time.Millisecond
)

// node is one server process, which can be killed and started again.
type node struct {
	dir, address  string
	secureAddress string // of the TLS port, if it has one
	command       []string
	// With a logGate, the log goes through a pipe, which is not read while the gate is locked.
	logGate *sync.Mutex
	process *os.Process // nil while it is meant to be down
	exited  chan struct{}
}

func (n *node) dataDir() string    { return filepath.Join(n.dir, "data") }
func (n *node) configFile() string { return filepath.Join(n.dir, "zoo.cfg") }
func (n *node) logFile() string    { return filepath.Join(n.dir, "log") }

func (n *node) start(ctx context.Context) error {
	log, err := os.Create(n.logFile())
	if err != nil {
		return err
	}
	child := exec.CommandContext(ctx, n.command[0], n.command[1:]...)
	child.Stdout, child.Stderr = log, log
	if n.logGate != nil {
		gated := gatedWriter{n.logGate, log}
		child.Stdout, child.Stderr = gated, gated
	}
	child.SysProcAttr = childAttributes()
	child.Env = serverEnvironment()
	if err := child.Start(); err != nil {
		return errors.Join(err, log.Close())
	}
	exited := make(chan struct{})
	n.process, n.exited = child.Process, exited
	go func() {
		_ = child.Wait() // a server only ends by being killed or by failing; died tells which
		_ = log.Close()
		close(exited)
	}()
	return nil
}

// gatedWriter waits with each write while its gate is locked.
type gatedWriter struct {
	gate *sync.Mutex
	to   io.Writer
}

func (w gatedWriter) Write(data []byte) (int, error) {
	w.gate.Lock()
	defer w.gate.Unlock()
	return w.to.Write(data)
}

// serverEnvironment leaves out the variables that would override zoo.cfg.
func serverEnvironment() (variables []string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, "PADDOCK_") && !strings.HasSuffix(name, "JVMFLAGS") {
			variables = append(variables, variable)
		}
	}
	return variables
}

// kill is kill -9.
func (n *node) kill() {
	if n.process != nil {
		_ = n.process.Kill() // fails only if it has ended
		<-n.exited
		n.process = nil
	}
}

// died returns an error, with the end of the log, if the server has ended by itself.
func (n *node) died() error {
	if n.process == nil {
		return nil
	}
	select {
	case <-n.exited:
		log, _ := os.ReadFile(n.logFile())
		return fmt.Errorf("the server at %s ended:\n%s", n.address, log[max(0, len(log)-2000):])
	default:
		return nil
	}
}

// await returns once the server has granted a session and answered a read.
func (n *node) await(ctx context.Context) error {
	for began := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, max(250*time.Millisecond, time.Since(began)/10))
		c, err := client.Connect(attempt, n.address, client.WithZooKeeperProtocol(), client.WithFailFast())
		if err == nil {
			_, err = c.Children(attempt, "/")
			_ = c.Close() // an unclosed session expires
		}
		cancel()
		if err == nil {
			return nil
		}
		if time.Since(began) > startLimit {
			return fmt.Errorf("not serving after %v: %w", startLimit, err)
		}
		if err := errors.Join(n.died(), sleep(ctx, pollInterval)); err != nil {
			return err
		}
	}
}

func (n *node) restart(ctx context.Context) error {
	n.kill()
	if err := n.start(ctx); err != nil {
		return err
	}
	return n.await(ctx)
}

func (n *node) leads() bool { return strings.Contains(n.ask("srvr"), "Mode: leader") }

// ask returns the answer to a four-letter word, which is empty if the server gives none.
func (n *node) ask(word string) string {
	socket, err := net.DialTimeout("tcp", n.address, time.Second)
	if err != nil {
		return ""
	}
	defer socket.Close()
	_ = socket.SetDeadline(time.Now().Add(5 * time.Second))
	_, _ = io.WriteString(socket, word)
	answer, _ := io.ReadAll(socket)
	return string(answer)
}

// usage is what a process has used: CPU time so far, and resident memory now.
type usage struct{ cpuSeconds, residentMiB float64 }

func (n *node) usage() (usage, error) { return usageOf(n.process.Pid) }

func usageOf(pid int) (usage, error) {
	p := process.Process{Pid: int32(pid)}
	times, err := p.Times()
	if err != nil {
		return usage{}, err
	}
	memory, err := p.MemoryInfo()
	if err != nil {
		return usage{}, err
	}
	return usage{times.User + times.System, float64(memory.RSS) / (1 << 20)}, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
