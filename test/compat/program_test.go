//go:build compat

package compat

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/processtest"
)

const programTimeout = 2 * time.Minute

// program is a client's process, with which a test converses.
type program struct {
	t      *testing.T
	stdin  io.Writer
	output string // a file with both of its output streams
	read   int
	exited chan struct{}
	err    error // once exited
}

func launch(t *testing.T, command ...string) *program {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), programTimeout)
	p := &program{t: t, output: filepath.Join(t.TempDir(), "output"), exited: make(chan struct{})}
	out, err := os.Create(p.output)
	must(t, err)
	defer out.Close()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = out, out
	stdin, err := cmd.StdinPipe()
	must(t, err)
	p.stdin = stdin
	must(t, cmd.Start())
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		cancel()
		<-p.exited
	})
	return p
}

func (p *program) say(line string) {
	_, err := io.WriteString(p.stdin, line+"\n")
	must(p.t, err)
}

// expect waits for all the texts, in any order, in what the program has printed since the last call.
func (p *program) expect(texts ...string) {
	p.t.Helper()
	for ended := false; ; {
		all, err := os.ReadFile(p.output)
		must(p.t, err)
		fresh := string(all[p.read:])
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(fresh, text) }) {
			p.read = len(all)
			return
		}
		if ended {
			p.t.Fatalf("the program ended (%v) without printing %q:\n%s", p.err, texts, all[max(0, len(all)-6000):])
		}
		select {
		case <-p.exited:
			ended = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// build runs a compiler.
func build(t *testing.T, command ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
}

// leaderFirst returns the leader, and all client addresses with the leader's in front.
func leaderFirst(e *processtest.Ensemble) (leader *processtest.Server, addresses []string) {
	leader = e.Leader()
	addresses = []string{leader.Addr}
	for _, s := range e.Servers {
		if s != leader {
			addresses = append(addresses, s.Addr)
		}
	}
	return leader, addresses
}

// exercise runs a program of testdata against one server, and against three through the death of their leader.
func exercise(t *testing.T, command ...string) {
	t.Run("kernel", func(t *testing.T) {
		launch(t, slices.Concat(command, []string{"kernel", processtest.Start(t).Addr})...).expect("passed")
	})
	t.Run("failover", func(t *testing.T) {
		leader, addresses := leaderFirst(processtest.StartEnsemble(t, 3))
		p := launch(t, slices.Concat(command, []string{"failover", strings.Join(addresses, ",")})...)
		p.expect("kill the leader")
		leader.Kill()
		p.say("")
		p.expect("passed")
	})
}
