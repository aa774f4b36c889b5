package sim

import (
	"time"

	"github.com/paddock/paddock/wire"
)

// clientEnd is what a client, and the checkers, know of one connection.
type clientEnd struct {
	encoder wire.RequestEncoder
	decoder wire.ReplyDecoder
	in      []byte
	awaited []*op

	session           int64 // 0 until the welcome
	hungUp            bool  // the server has closed it
	openedAt, heardAt time.Duration
	steadySince       time.Duration // welcomed by a healed server

	// Identities count from the place of their auth request: among requests, and among replies.
	sentAs, who users

	shown        int64         // the highest zxid of any reply, notification or stream event
	wroteAt      int64         // the zxid of the last new write that was answered
	wroteHeardAt time.Duration // and when that answer came
	watching     watching
	streaming    streaming

	// For the model: the new writes in the order sent, and the session's last at the attach.
	writes      []sentWrite
	lastWriteID int64
}

// sentWrite is a write with the identities that this connection gave it.
type sentWrite struct {
	op  *op
	who users
}

func (w *world) newClientEnd() clientEnd {
	who := w.initialUsers()
	return clientEnd{openedAt: w.now, heardAt: w.now, sentAs: who, who: who, watching: watching{who: who}}
}

func (c *clientEnd) welcomed() bool { return c.session != 0 }

// overtaken reports whether o is a resend from before the session's last applied write.
func (c *clientEnd) overtaken(o *op) bool { return o.ID != 0 && o.ID <= c.lastWriteID }

// nextWrite returns the first new write that awaits its reply, or nil.
func (c *clientEnd) nextWrite() *op {
	for _, o := range c.awaited {
		if o.Op.IsWrite() && !c.overtaken(o) {
			return o
		}
	}
	return nil
}

func (c *conn) send(ops ...*op) {
	var data []byte
	for _, o := range ops {
		if c.w.trace != nil {
			c.w.tracef("%v sends %v", c.client, o)
		}
		data = c.encoder.Append(data, &o.Request)
		c.awaited = append(c.awaited, o)
		if o.Op == wire.OpAuth {
			c.sentAs = c.sentAs.with(o.user)
		}
		if o.Op.IsWrite() && !c.overtaken(o) {
			c.writes = append(c.writes, sentWrite{o, c.sentAs})
		}
	}
	c.encoder.Seal(data)
	if len(data) > 0 {
		c.write(c.toServer, data)
	}
}

// probe sends reads that race with the end of the connection's hold on its session.
func (c *conn) probe() {
	for range 2 {
		c.w.after(c.w.upTo(c.w.netLag), func() {
			if c.welcomed() && !c.hungUp {
				c.w.counts[racingReads]++
				c.send(&op{Request: listEphemerals([]byte("/")), session: c.session})
			}
		})
	}
}
