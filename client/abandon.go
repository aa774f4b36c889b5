package client

import (
	"errors"

	"github.com/paddock/paddock/wire"
)

// errAbandoned is what a hook hears of a write that was turned into a ping.
var errAbandoned = errors.New("dropped, since its caller had given up")

// abandon keeps a write whose caller has given up from being sent any more, since
// it could overwrite what was written long after. It reports whether a server may have it already.
func (c *Client) abandon(id int64) (wasSent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	q := &c.queue
	switch {
	case id >= q.sent:
		c.cancelLocked(id)
	case id >= q.head:
		q.ring.at(id).abandoned = true
	}
	return id < q.neverSent
}

// cancelAbandonedLocked runs once the connection that had the abandoned writes has gone.
func (c *Client) cancelAbandonedLocked() {
	for id := c.queue.head; id < c.queue.tail; id++ {
		if c.queue.ring.at(id).abandoned {
			c.cancelLocked(id)
		}
	}
}

// cancelLocked turns a waiting call into a ping, so that the ids and their replies keep their order.
func (c *Client) cancelLocked(id int64) {
	slot := c.queue.ring.at(id)
	slot.op = wire.OpPing
	_ = c.encode(slot, id, &wire.Request{Op: wire.OpPing}) // it is smaller than the write that fitted
}
