package session

import (
	"github.com/valyala/bytebufferpool"

	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/znode/read"
	"github.com/paddock/paddock/wire"
)

const (
	// pieceBytes fill a buffer, so that a backlog is never copied as it grows.
	pieceBytes = 256 << 10
	// writeBytes is the most that one turn sends.
	writeBytes = 1 << 20
)

// output is what the client has not yet been sent.
type output struct {
	sealed fifo.Queue[*bytebufferpool.ByteBuffer]
	sent   int // of the first sealed buffer
	last   *bytebufferpool.ByteBuffer
	usage  recentUsage

	unsent  int
	events  int  // of those bytes, the notifications'
	surplus int  // of those bytes, at most this many are from rereads that outgrew their room
	full    bool // the socket takes no more until Writable
}

// send queues a reply or an event, and returns its size.
func (c *Conn) send(reply *wire.Reply) int {
	if c.state != open {
		return 0
	}
	buffer := c.outputBuffer()
	if len(reply.Names)+len(reply.Results) > 0 {
		c.lane.hub.outputs.grow(buffer, read.ContentBytes(reply))
	}
	before := len(buffer.B)
	buffer.B = c.codec.AppendReply(buffer.B, reply)
	size := len(buffer.B) - before
	// What a setWatches has missed has no zxid. The client asked for it, so it counts as a reply.
	if reply.Op == wire.OpNotification && reply.Zxid >= 0 {
		c.out.events += size
	}
	c.noteOutput(size)
	return size
}

func (c *Conn) outputBuffer() *bytebufferpool.ByteBuffer {
	switch out := &c.out; {
	case out.last != nil:
	case out.full:
		out.last = new(bytebufferpool.ByteBuffer) // a pooled one may be large, and would be held for long
	default:
		out.last = c.lane.hub.outputs.get(out.usage)
	}
	return c.out.last
}

// noteOutput accounts for one message that has been added to the last buffer.
func (c *Conn) noteOutput(size int) {
	c.out.unsent += size
	c.stats.Sent++
	c.lane.stats.Sent++
	c.lane.work -= size
	if len(c.out.last.B) >= pieceBytes {
		c.seal()
	}
	c.noteGrowth(size)
}

func (c *Conn) seal() {
	if out := &c.out; out.last != nil {
		c.codec.Seal(out.last.B)
		out.sealed.Push(out.last)
		out.last = nil
	}
}

// flush writes what the socket will take.
func (c *Conn) flush() {
	out := &c.out
	if out.unsent > 0 && !out.full {
		c.seal()
		c.lane.publish() // a client that has its reply must find it counted
		c.writeSealed()
	}
	if c.state == closing && out.unsent == 0 {
		c.state = shut
		c.socket.CloseWrite()
	}
}

func (c *Conn) writeSealed() {
	out := &c.out
	for room := writeBytes; room > 0 && out.unsent > 0; {
		rest := (*out.sealed.First()).B[out.sent:]
		rest = rest[:min(len(rest), room)]
		n, err := c.socket.Write(rest)
		if err != nil {
			c.close()
			return
		}
		room -= n
		c.noteWritten(n)
		if n < len(rest) {
			c.noteFull()
			return
		}
	}
	if out.unsent > 0 || c.in.blocked {
		c.markBusy()
	}
}

func (c *Conn) noteWritten(n int) {
	out, l := &c.out, c.lane
	out.sent += n
	out.unsent -= n
	out.events = min(out.events, out.unsent)
	out.surplus = min(out.surplus, c.replyBytes())
	if out.sent == len((*out.sealed.First()).B) {
		l.hub.outputs.put(out.sealed.Pop(), &out.usage)
		out.sent = 0
	}
	c.use.BytesOut += int64(n)
	l.stats.BytesSent += int64(n)
	l.work -= n / 4
	// The server has left this client's pings unread, so reading must count as life.
	c.active = c.active || c.in.blocked && n > 0
	c.noteProgress(n)
}

// noteFull leaves the rest for Writable, in buffers no larger than it needs.
func (c *Conn) noteFull() {
	out := &c.out
	out.full = true
	c.lane.stats.Pauses++
	c.charges.startStallTimer(c.lane.now)
	buffers := out.sealed.Items()
	if isSparse(buffers[0], out.sent) {
		buffers[0] = c.lane.hub.outputs.shrink(buffers[0], out.sent, &out.usage)
		out.sent = 0
	}
	if last := len(buffers) - 1; isSparse(buffers[last], 0) {
		buffers[last] = c.lane.hub.outputs.shrink(buffers[last], 0, &out.usage)
	}
}

// replyBytes counts the replies and stream events that are made and not yet sent.
func (c *Conn) replyBytes() int { return c.out.unsent - c.out.events + c.deferred.bytes() }
