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
	dir, address string
	command      []string
	process      *os.Process // nil while it is meant to be down
	exited       chan struct{}
}

func (n *node) dataDir() string    { return filepath.Join(n.dir, "data") }
func (n *node) configFile() string { return filepath.Join(n.dir, "zoo.cfg") }
func (n *node) logFile() string    { return filepath.Join(n.dir, "log") }

func (n *node) start(ctx context.Context) error {
	log, err := os.Create(n.logFile())
	if err != nil {
		return err
	}
	defer log.Close()
	child := exec.CommandContext(ctx, n.command[0], n.command[1:]...)
	child.Stdout, child.Stderr, child.SysProcAttr, child.Env = log, log, childAttributes(), serverEnvironment()
	if err := child.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	n.process, n.exited = child.Process, exited
	go func() {
		_ = child.Wait() // a server only ends by being killed or by failing; died tells which
		close(exited)
	}()
	return nil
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

// died is the end of the log of a server that ended by itself.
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
		if cancel(); err == nil {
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

func (n *node) leads() bool {
	socket, err := net.DialTimeout("tcp", n.address, time.Second)
	if err != nil {
		return false
	}
	defer socket.Close()
	_ = socket.SetDeadline(time.Now().Add(5 * time.Second))
	_, _ = io.WriteString(socket, "srvr")
	answer, _ := io.ReadAll(socket) // no answer is no leader
	return strings.Contains(string(answer), "Mode: leader")
}

// usage is what a process has used: CPU time so far, and resident memory now.
type usage struct{ cpuSeconds, residentMiB float64 }

func (n *node) usage() (usage, error) {
	p := process.Process{Pid: int32(n.process.Pid)}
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
