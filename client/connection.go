package client

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"

	"github.com/paddock/paddock/wire"
)

const (
	firstBufferBytes = 4 << 10
	// keptBufferBytes is the most that a connection's buffers hold on to between large messages.
	keptBufferBytes = 1 << 20
)

// connection is one socket and its codec state.
type connection struct {
	socket  net.Conn
	address string
	welcome wire.Welcome

	// The reader's side. Bytes from start to end are not yet decoded.
	in         []byte
	start, end int
	decoder    wire.ReplyDecoder
	reply      wire.Reply

	writing      sync.Mutex // guards the rest
	out          []byte
	encoder      wire.RequestEncoder
	direct       directWriter
	sentRecently bool // something was sent since the last heartbeat
}

func (c *Client) dial(ctx context.Context, address string) (net.Conn, error) {
	socket, err := c.config.dial(ctx, "tcp", address)
	if err != nil || c.config.tls == nil {
		return socket, err
	}
	settings := c.config.tls
	if settings.ServerName == "" {
		settings = settings.Clone()
		settings.ServerName, _, _ = net.SplitHostPort(address)
	}
	return tls.Client(socket, settings), nil
}

// hangUp closes a socket at once. Closing a TLS connection itself could block on sending close_notify.
func hangUp(socket net.Conn) {
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	socket.Close()
}

func (conn *connection) timeout() time.Duration {
	return time.Duration(conn.welcome.Timeout) * time.Millisecond
}

func (conn *connection) exactlyOnce() bool {
	return conn.welcome.Features&wire.FeatureExactlyOnce != 0
}

// fill reads once, with room for need undecoded bytes.
func (conn *connection) fill(need int) error {
	rest := conn.in[conn.start:conn.end]
	size := len(conn.in)
	switch {
	case size <= keptBufferBytes && conn.end == size:
		size = min(2*size, keptBufferBytes)
	case max(conn.end, need) <= size/2: // a large buffer stays only while the replies are large
		size = min(size, keptBufferBytes)
	}
	size = max(size, firstBufferBytes, need, len(rest)+1)
	if size != len(conn.in) {
		conn.in = make([]byte, size)
		copy(conn.in, rest)
	} else if conn.start > 0 {
		copy(conn.in, rest)
	}
	n, err := conn.socket.Read(conn.in[len(rest):])
	conn.start, conn.end = 0, len(rest)+n
	if n > 0 {
		return nil
	}
	return err
}

// decode reads the next buffered message into conn.reply, if it is all there.
func (conn *connection) decode(due wire.Op) (bool, error) {
	n, err := conn.decoder.Decode(conn.in[conn.start:conn.end], due, &conn.reply)
	conn.start += n
	return n > 0, err
}
