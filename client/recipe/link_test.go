package recipe

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/paddock/paddock/wire"
)

// link is a client's way to its servers, with faults.
type link struct {
	mu       sync.Mutex
	conns    []net.Conn
	down     bool
	deaf     bool // replies are dropped
	budget   int  // if positive, the link falls silent after sending this many bytes, and it is then -1
	tapped   bool
	received []byte
	// beforeWrite, if set, sees what the client is about to send, and can hold it up.
	beforeWrite func([]byte)
}

type linkConn struct {
	net.Conn
	link *link
}

func (l *link) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func (l *link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		conn.Close()
		return nil, errors.New("link is down")
	}
	l.conns = append(l.conns, conn)
	return linkConn{conn, l}, nil
}

func (l *link) cutLocked() {
	for _, conn := range l.conns {
		conn.Close()
	}
	l.conns, l.deaf = nil, false
}

func (l *link) cut()         { l.change(l.cutLocked) }
func (l *link) dropReplies() { l.change(func() { l.deaf = true }) }
func (l *link) goDown()      { l.change(func() { l.down = true; l.cutLocked() }) }
func (l *link) comeUp()      { l.change(func() { l.cutLocked(); l.down, l.budget = false, 0 }) }

func (c linkConn) Read(p []byte) (int, error) {
	lost := false
	for {
		n, err := c.Conn.Read(p)
		c.link.change(func() {
			// A read can outlast the cut that ends the deafness, and TCP never delivers past a gap.
			lost = lost || c.link.deaf
			if lost {
				n = 0
			} else if c.link.tapped {
				c.link.received = append(c.link.received, p[:n]...)
			}
		})
		if n > 0 || err != nil {
			return n, err
		}
	}
}

func (c linkConn) Write(p []byte) (int, error) {
	allowed := len(p)
	var beforeWrite func([]byte)
	c.link.change(func() {
		beforeWrite = c.link.beforeWrite
		// Closing would reset the connection, and could destroy the bytes that were allowed.
		if l := c.link; l.budget != 0 {
			allowed = min(allowed, max(l.budget, 0))
			l.budget -= allowed
			if l.budget == 0 {
				l.budget, l.down = -1, true
			}
		}
	})
	if beforeWrite != nil {
		beforeWrite(p)
	}
	if n, err := c.Conn.Write(p[:allowed]); err != nil {
		return n, err
	}
	return len(p), nil
}

// tally counts by operation what a tapped link's one native connection has received.
func (l *link) tally(t *testing.T, counts map[wire.Op]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	rest := l.received[4+binary.BigEndian.Uint32(l.received):] // after the welcome
	decoder := wire.ReplyDecoder{Protocol: wire.Native}
	for {
		var reply wire.Reply
		n, err := decoder.Decode(rest, wire.OpInvalid, &reply)
		if err != nil {
			t.Fatal(err)
		}
		if n == 0 {
			return
		}
		counts[reply.Op]++
		rest = rest[n:]
	}
}

func TestLinkDeliversNothingAfterWhatItDropped(t *testing.T) {
	near, far := net.Pipe()
	var l link
	l.dropReplies()
	go func() {
		defer far.Close()
		// A pipe's write waits for its read, so the first has been dropped when the second returns.
		_, _ = io.WriteString(far, "dropped")
		_, _ = io.WriteString(far, "dropped")
		l.cut()
		_, _ = io.WriteString(far, "read as the link was cut")
	}()
	if got, err := io.ReadAll(linkConn{near, &l}); len(got) > 0 || err != nil {
		t.Errorf("read %q, %v; want nothing", got, err)
	}
}
