package sim

import (
	"bytes"
	"net/netip"
	"slices"

	"github.com/valyala/bytebufferpool"

	"github.com/paddock/paddock/pipeline"
)

// conn is a client's connection, with the transport at the server's end.
type conn struct {
	w                  *world
	client             *client
	process            *process
	toServer, toClient *pipe

	// The server's end.
	socket              *pipeline.Conn
	woken, full, closed bool
	sending             *bytebufferpool.ByteBuffer
	pumpLater           func()

	clientEnd
}

func (w *world) newConn(cl *client, p *process) *conn {
	c := &conn{w: w, client: cl, process: p, clientEnd: w.newClientEnd()}
	c.toServer = w.newPipe(func() bool { return p.paused > 0 || c.full }, c.serve)
	c.toClient = w.newPipe(func() bool { return false }, func(got packet) { cl.receive(c, got) })
	c.pumpLater = c.pump
	w.conns = append(w.conns, c)
	p.sockets = append(p.sockets, c)
	return c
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
	if c.socket == nil {
		address := netip.AddrPortFrom(netip.IPv6Loopback(), 1)
		c.socket = c.process.replica.Connect(pipeline.Client{Address: address, Wake: c.wake})
	}
	if got.kind == closePacket {
		c.closeSocket()
		return
	}
	c.full = !c.socket.Receive(got.data)
	c.flush()
}

func (c *conn) wake() {
	if !c.woken && c.socket != nil {
		c.woken = true
		c.w.after(c.w.lag(c.w.netLag/2), c.pumpLater)
	}
}

func (c *conn) pump() {
	c.woken = false
	if !c.process.alive() || c.closed || c.process.paused > 0 {
		return
	}
	if c.sending != nil {
		c.socket.Sent(c.sending)
		c.sending = nil
	}
	c.full = !c.socket.Receive(nil)
	c.toServer.nudge()
	c.flush()
}

func (c *conn) flush() {
	if c.sending != nil {
		return
	}
	out, last := c.socket.Output()
	if out != nil {
		c.write(c.toClient, bytes.Clone(out.B))
		if c.w.tightBuffers && !last {
			c.sending = out // a slow socket
			c.wake()
		} else if more := c.socket.Sent(out); more {
			c.wake()
		}
	}
	if last {
		c.toClient.send(closePacket, nil)
		c.closeSocket()
	}
}

func (c *conn) closeSocket() {
	c.closed = true
	c.socket.Close()
	c.process.sockets = slices.DeleteFunc(c.process.sockets, func(other *conn) bool { return other == c })
}
