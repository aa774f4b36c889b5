package processtest

import (
	"net"
	"slices"
	"sync"
	"testing"
	"time"
)

// Proxy relays TCP connections on loopback, and can cut, slow or hold them up.
type Proxy struct {
	Addr  string
	lines [2]line // towards the target, and back

	mu      sync.Mutex
	changed *sync.Cond
	held    [2]bool // towards the target, and back
	closed  bool
	conns   map[net.Conn]bool
}

// NewProxy relays to target.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Addr: l.Addr().String(), conns: map[net.Conn]bool{}}
	p.changed = sync.NewCond(&p.mu)
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			go p.relay(near, target)
		}
	}()
	t.Cleanup(func() {
		l.Close()
		p.change(func() { p.closed = true })
		p.Cut()
	})
	return p
}

func (p *Proxy) change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	p.changed.Broadcast()
}

// Cut closes the present connections. New ones still work.
func (p *Proxy) Cut() {
	p.change(func() {
		for conn := range p.conns {
			conn.Close()
		}
		clear(p.conns)
	})
}

// Hold stops bytes, and any close, in the given directions.
func (p *Proxy) Hold(towards, back bool) {
	p.change(func() { p.held = [2]bool{p.held[0] || towards, p.held[1] || back} })
}

// release undoes Hold in both directions.
func (p *Proxy) release() { p.change(func() { p.held = [2]bool{} }) }

func (p *Proxy) relay(near net.Conn, target string) {
	far, err := net.Dial("tcp", target)
	if err != nil {
		near.Close()
		return
	}
	p.change(func() { p.conns[near], p.conns[far] = true, true })
	go p.pump(near, far, 0)
	p.pump(far, near, 1)
}

// piece is bytes on their way through a proxy.
type piece struct {
	bytes     []byte
	arrivesAt time.Time
}

func (p *Proxy) pump(from, to net.Conn, direction int) {
	pieces := make(chan piece, 256)
	defer close(pieces)
	go p.pass(pieces, to, direction)
	line := &p.lines[direction]
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer[:line.pieceBytes(len(buffer))])
		sentAt, arrivesAt := line.schedule(n)
		pieces <- piece{slices.Clone(buffer[:n]), arrivesAt}
		if err != nil {
			return
		}
		time.Sleep(time.Until(sentAt))
	}
}

func (p *Proxy) pass(pieces <-chan piece, to net.Conn, direction int) {
	for next := range pieces {
		time.Sleep(time.Until(next.arrivesAt))
		p.mu.Lock()
		for p.held[direction] && !p.closed && p.conns[to] {
			p.changed.Wait()
		}
		p.mu.Unlock()
		if _, err := to.Write(next.bytes); err != nil {
			to.Close() // which ends the other direction, and so this one
		}
	}
	p.change(func() {
		to.Close()
		delete(p.conns, to)
	})
}
