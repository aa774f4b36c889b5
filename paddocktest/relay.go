package paddocktest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// relay passes TCP connections on to a target that can change. While it is blocked it hangs up on them.
type relay struct {
	listener net.Listener
	running  sync.WaitGroup

	mu      sync.Mutex
	target  string // empty while nothing listens there
	blocked bool
	conns   map[net.Conn]bool
}

const anyPort = "127.0.0.1:0"

func newRelay(t testing.TB, target string) *relay {
	t.Helper()
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		t.Fatalf("paddocktest: %v", err)
	}
	r := &relay{listener: listener, target: target, conns: map[net.Conn]bool{}}
	r.running.Go(r.accept)
	return r
}

func (r *relay) addr() string { return r.listener.Addr().String() }

func (r *relay) accept() {
	for {
		near, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.running.Go(func() { r.pass(near) })
	}
}

func (r *relay) pass(near net.Conn) {
	defer near.Close()
	target := r.admit(near)
	if target == "" {
		return
	}
	defer r.forget(near)
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	r.running.Go(func() {
		_, _ = io.Copy(far, near) // however it ends, the other end is told by the close
		far.Close()
	})
	_, _ = io.Copy(near, far)
}

// admit returns the target, or "" to refuse.
func (r *relay) admit(conn net.Conn) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.blocked || r.target == "" {
		return ""
	}
	r.conns[conn] = true
	return r.target
}

func (r *relay) forget(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.conns, conn)
}

func (r *relay) setTarget(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target = target
}

func (r *relay) setBlocked(blocked bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.blocked = blocked
	if blocked {
		for conn := range r.conns {
			conn.Close()
		}
	}
}

func (r *relay) close() {
	r.listener.Close()
	r.setBlocked(true)
	r.running.Wait()
}
