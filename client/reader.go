package client

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/paddock/paddock/wire"
)

// serve runs a connection until it fails or the client ends.
func (c *Client) serve(conn *connection) error {
	ctx, fail := context.WithCancelCause(c.life)
	context.AfterFunc(ctx, func() { hangUp(conn.socket) })
	c.mu.Lock()
	c.disconnect = fail
	c.mu.Unlock()
	c.disconnectIfUnlisted()
	var goroutines sync.WaitGroup
	goroutines.Go(func() {
		// A failed write leaves the reader to collect the replies that did arrive.
		if err := c.writeLoop(ctx, conn); err != nil {
			c.config.log.Debug("write failed", "server", conn.address, "error", err)
		}
	})
	if conn.welcome.ReadOnly {
		goroutines.Go(func() { fail(c.seekQuorum(ctx, conn)) })
	}
	fail(c.readLoop(conn))
	goroutines.Wait()
	return context.Cause(ctx)
}

func (c *Client) readLoop(conn *connection) error {
	silenceLimit := conn.timeout() * 2 / 3 // leaves time to move before the session expires
	for {
		if err := c.dispatch(conn); err != nil {
			return err
		}
		if err := conn.socket.SetReadDeadline(time.Now().Add(silenceLimit)); err != nil {
			return err
		}
		if err := conn.fill(conn.decoder.Need); err != nil {
			return err
		}
	}
}

// dispatch delivers every buffered message, then sends what the handlers queued.
func (c *Client) dispatch(conn *connection) error {
	c.mu.Lock()
	q := c.queue
	c.flushDue = true
	c.mu.Unlock()

	err := c.deliver(conn, &q)

	c.mu.Lock()
	c.releaseLocked(q.head)
	flush := err == nil && c.queue.sent < c.queue.tail
	c.flushDue = flush
	c.mu.Unlock()
	if flush {
		c.flushFromReader(conn)
	}
	return err
}

// deliver advances q.head past the calls that it answers.
func (c *Client) deliver(conn *connection, q *queue) error {
	reply := &conn.reply
	for {
		var oldest *call
		due := wire.OpInvalid
		id := q.head
		if q.head < q.sent {
			oldest = q.ring.at(q.head)
			due = oldest.op
			if conn.welcome.Protocol == wire.ZooKeeper {
				id = int64(oldest.xid)
			}
		}
		if ok, err := conn.decode(due); !ok {
			return err
		}
		if c.deliverEvent(reply) {
			continue
		}
		if oldest == nil || reply.ID != id || reply.Op != due && reply.Err == wire.OK {
			return fmt.Errorf("%w: a reply to %v %d is out of turn", wire.ErrProtocol, reply.Op, reply.ID)
		}
		if reply.Zxid > c.repliedZxid {
			c.repliedZxid = reply.Zxid
			c.advanceSeenZxid(reply.Zxid)
		}
		q.head++
		oldest.handler(reply, nil)
	}
}

// deliverEvent takes a message that the server sent unasked, if r is one.
func (c *Client) deliverEvent(r *wire.Reply) bool {
	switch r.Op {
	case wire.OpNotification:
		c.advanceSeenZxid(r.Zxid)
		c.watches.notify(r, c.clientPath(r.Path))
	case wire.OpStreamEvent:
		// An event without changes may only echo the caller's After, which can be ahead of every server.
		if len(r.Entries) > 0 {
			c.advanceSeenZxid(r.Zxid)
		}
		c.streams.receive(r)
	default:
		return false
	}
	return true
}

func (c *Client) advanceSeenZxid(zxid int64) {
	if zxid > c.seenZxid.Load() {
		c.seenZxid.Store(zxid)
	}
}
