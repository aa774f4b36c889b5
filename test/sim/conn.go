package sim

import (
	"bytes"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/session"
)

// conn is a client's connection. At the server's end it is the session.Socket of a lane.
type conn struct {
	w                  *world
	client             *client
	process            *process
	toServer, toClient *pipe
	timeout            time.Duration // of the session, as this server grants it

	// The server's end.
	endpoint         session.Endpoint
	arrived          []byte
	inputEnded, full bool
	closed           bool

	clientEnd
}

func (w *world) newConn(cl *client, p *process) *conn {
	c := &conn{w: w, client: cl, process: p, clientEnd: w.newClientEnd()}
	c.toServer = w.newPipe(func() bool { return p.paused > 0 }, c.serve)
	c.toClient = w.newPipe(func() bool { return false }, func(got packet) { cl.receive(c, got) })
	w.conns = append(w.conns, c)
	p.sockets = append(p.sockets, c)
	return c
}

// connOf returns the connection that a handshake's token names.
func (w *world) connOf(token uint64) *conn {
	for _, c := range slices.Backward(w.conns) {
		if served, ok := c.endpoint.(*session.Conn); ok && served.Token() == token {
			return c
		}
	}
	w.failf("no connection has the token %#x", token)
	return nil
}

// write sends bytes, at times in two pieces.
func (c *conn) write(p *pipe, data []byte) {
	if c.w.oneIn(4) && len(data) > 1 {
		cut := 1 + c.w.rng.IntN(len(data)-1)
		p.send(dataPacket, data[:cut])
		data = data[cut:]
	}
	p.send(dataPacket, data)
}

func (c *conn) serve(got packet) {
	if !c.process.alive() || c.closed {
		return
	}
	if c.endpoint == nil {
		lanes := c.process.replica.Lanes()
		client := session.Client{Address: netip.AddrPortFrom(netip.IPv6Loopback(), 1)}
		c.endpoint = lanes[c.w.rng.IntN(len(lanes))].Connect(client, c)
	}
	if got.kind == closePacket && c.w.oneIn(2) {
		c.endpoint.Lost()
		return
	}
	c.inputEnded = got.kind == closePacket
	c.arrived = append(c.arrived, got.data...)
	c.endpoint.Readable()
}

// Read implements session.Socket.
func (c *conn) Read(p []byte) (int, error) {
	if len(c.arrived) == 0 && c.inputEnded {
		return 0, io.EOF
	}
	n := copy(p, c.arrived)
	c.arrived = c.arrived[n:]
	if n < len(p) && c.inputEnded {
		c.later(c.endpoint.Readable)
	}
	return n, nil
}

// Write implements session.Socket. With tight buffers it often takes only a part.
func (c *conn) Write(p []byte) (int, error) {
	if c.full {
		return 0, nil
	}
	n := len(p)
	if c.w.tightBuffers && c.w.oneIn(2) {
		n = c.w.rng.IntN(n)
		c.full = true
		c.later(func() {
			c.full = false
			c.endpoint.Writable()
		})
	}
	if n > 0 {
		c.write(c.toClient, bytes.Clone(p[:n]))
	}
	return n, nil
}

// later raises a socket's event, once its process runs.
func (c *conn) later(event func()) {
	c.w.after(c.w.lag(c.w.netLag/2), func() {
		switch {
		case !c.process.alive() || c.closed:
		case c.process.paused > 0:
			c.process.missed = append(c.process.missed, func() { c.later(event) })
		default:
			event()
		}
	})
}

// CloseWrite implements session.Socket.
func (c *conn) CloseWrite() { c.toClient.send(closePacket, nil) }

// Close implements session.Socket.
func (c *conn) Close() {
	c.closed = true
	c.toClient.send(closePacket, nil)
	c.process.sockets = slices.DeleteFunc(c.process.sockets, func(other *conn) bool { return other == c })
}
