package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"
)

const (
	readBufferBytes = 64 << 10
	minReadBytes    = 4 << 10
	// The reader allocates at most this much on the strength of an announced length.
	// Beyond it, the buffer grows only as bytes arrive.
	trustedLengthBytes = 1 << 20
)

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

	mu      sync.Mutex
	queue   outbox
	unsent  int  // bytes in queue and sending
	writing bool // someone owns sending, and will look at queue afterwards
	sending outbox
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
		<-l.ctx.Done()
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
	t.config.Logger.Info("peer connected", "peer", l.peer, "address", l.socket.RemoteAddr().String())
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

func (l *Link) readLoop() error {
	var in inbox
	for l.ctx.Err() == nil {
		if err := l.socket.SetReadDeadline(time.Now().Add(l.transport.limits.silence)); err != nil {
			return err
		}
		n, readErr := l.conn.Read(in.space())
		messages, err := in.received(n)
		if len(messages) > 0 {
			l.transport.config.Deliver(Event{Peer: l.peer, Link: l, Kind: Messages, Messages: messages})
		}
		if err := errors.Join(err, readErr); err != nil {
			return err
		}
	}
	return nil
}

// inbox splits a stream into messages. It gives away the front of its buffer
// and never reuses it, so messages need no copy.
type inbox struct {
	buf  []byte // the unfinished message, with free space behind it
	need int    // its size with the length, once known
}

// space returns where the next bytes go.
func (in *inbox) space() []byte {
	have, free := len(in.buf), cap(in.buf)-len(in.buf)
	size := max(readBufferBytes, min(in.need, max(trustedLengthBytes, 4*have))+minReadBytes)
	fits := in.need > 0 && in.need <= cap(in.buf)
	if !fits && (free < minReadBytes || in.need > 0 && size >= 2*cap(in.buf)) {
		in.buf = append(make([]byte, 0, size), in.buf...)
	}
	return in.buf[have:cap(in.buf)]
}

// received takes in n bytes of space and returns the messages they complete.
func (in *inbox) received(n int) (messages [][]byte, err error) {
	in.buf = in.buf[:len(in.buf)+n]
	for len(in.buf) >= lengthBytes {
		length := binary.LittleEndian.Uint32(in.buf)
		if length > maxMessageBytes {
			return messages, fmt.Errorf("%w: %d bytes", errTooLarge, length)
		}
		in.need = lengthBytes + int(length)
		if len(in.buf) < in.need {
			break
		}
		messages = append(messages, in.buf[lengthBytes:in.need:in.need])
		in.buf, in.need = in.buf[in.need:], 0
	}
	return messages, nil
}
