package peer

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// silenceRounds is how many read deadlines make up limits.silence.
const silenceRounds = 5

var (
	errReplaced  = errors.New("replaced by a new connection")
	errClosed    = errors.New("closed by this server")
	errTooLarge  = errors.New("message is too large")
	errQueueFull = errors.New("the peer is too far behind in reading")
)

// Link is one connection to a peer. Its methods are safe for concurrent use,
// never wait for the network, and do nothing once it has ended.
type Link struct {
	transport   *Transport
	peer        uint64
	incarnation uint64
	token       uint64
	addr        string
	socket      net.Conn
	conn        net.Conn        // socket, or TLS over it
	raw         syscall.RawConn // set if Flush can write to socket itself
	detach      func() bool     // keeps socket open past the end of its dial

	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{} // closed after the last event
	wake   chan struct{}

	mu           sync.Mutex
	heartbeat    heartbeat
	pacer        pacer
	queue        outbox
	writing      bool // someone owns sending, and will look at queue afterwards
	sending      outbox
	sendingBytes int // the size of sending, which only its owner may read
}

// Addr returns the host:port at which the peer says it listens, or "".
func (l *Link) Addr() string { return l.addr }

// Close ends the link and drops what it has not written. Down follows.
func (l *Link) Close() { l.cancel(errClosed) }

// run delivers the link's events, after those of its predecessor.
func (l *Link) run(old *Link, sendVerdict bool) {
	defer close(l.done)
	t := l.transport
	t.goroutines.Go(func() {
		l.pulseLoop()
		l.socket.Close() // closing TLS instead could block while it sends close_notify
	})
	if err := l.begin(sendVerdict); err != nil {
		l.cancel(err)
	}
	if old != nil {
		<-old.done
	}
	if l.ctx.Err() != nil {
		return
	}
	t.goroutines.Go(l.writeLoop)
	t.config.Logger.Info("peer connected",
		"peer", l.peer, "address", l.socket.RemoteAddr().String(), "tls", l.conn != l.socket)
	t.config.Deliver(Event{Peer: l.peer, Link: l, Kind: Up})
	l.cancel(l.readLoop())
	if t.ctx.Err() == nil {
		t.config.Logger.Info("peer disconnected", "peer", l.peer, "reason", context.Cause(l.ctx))
	}
	t.config.Deliver(Event{Peer: l.peer, Link: l, Kind: Down})
}

func (l *Link) begin(sendVerdict bool) (err error) {
	if sendVerdict {
		if err := writeToken(l.conn, l.token); err != nil {
			return err
		}
	}
	if tcp, plain := l.conn.(*net.TCPConn); plain {
		l.raw, err = tcp.SyscallConn()
		if err != nil {
			return err
		}
	}
	return l.socket.SetDeadline(time.Time{})
}

// readLoop waits for bytes in several rounds. A pause of this process uses up
// only one of them, and so does not pass for the peer's silence.
func (l *Link) readLoop() error {
	var in inbox
	var deliveredAt time.Time
	limits := &l.transport.limits
	for silentRounds := 0; l.ctx.Err() == nil; {
		now := time.Now()
		if err := l.socket.SetReadDeadline(now.Add(limits.silence / silenceRounds)); err != nil {
			return err
		}
		n, readErr := l.conn.Read(in.space())
		got, err := in.received(n)
		l.takeFlowControl(got.marks, got.receipts)
		// Bytes that complete no message are reported too, so that a slow link does not pass for a silent one.
		if len(got.messages) > 0 || n > 0 && time.Since(deliveredAt) >= limits.pulse {
			deliveredAt = now
			l.transport.config.Deliver(Event{Peer: l.peer, Link: l, Kind: Messages, Messages: got.messages})
		}
		silentRounds++
		if n > 0 {
			silentRounds = 0
		}
		if silentRounds < silenceRounds && errors.Is(readErr, os.ErrDeadlineExceeded) {
			readErr = nil
		}
		if err := errors.Join(err, readErr); err != nil {
			return err
		}
	}
	return nil
}
