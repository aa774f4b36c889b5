package client

import (
	"context"
	"fmt"

	"github.com/paddock/paddock/wire"
)

// Handler receives the outcome of a submitted request, exactly once: either the
// server's reply, whose Err may be a failure, or the reason that none will come.
//
// Handlers run one at a time, in request order, on the goroutine that reads the
// connection. The reply is valid only during the call. A handler must not block,
// so of the client's operations it may use only [Client.Chain].
type Handler func(reply *wire.Reply, err error)

// Submit queues a request, waiting while the window is full, and does not
// allocate. After an error the handler is not called.
//
// The request is sent as it is, and may be reused at once: its ID is ignored,
// its paths get no chroot, and a watch that it sets is neither delivered nor restored.
func (c *Client) Submit(ctx context.Context, request *wire.Request, handler Handler) error {
	_, err := c.submit(ctx, request, handler)
	return err
}

// submit also returns the request's id.
func (c *Client) submit(ctx context.Context, request *wire.Request, handler Handler) (id int64, err error) {
	cost := request.WindowCost()
	c.mu.Lock()
	if c.waiters > 0 || !c.hasRoom(cost) {
		return c.submitInTurn(ctx, request, cost, handler)
	}
	id = c.queue.tail
	err = c.enqueueLocked(request, cost, handler)
	c.mu.Unlock()
	return id, err
}

// Chain is Submit for a handler that follows its request with another. It never
// waits, so the caller must bound what it has outstanding. Requests chained
// during one read of the connection leave in one write.
func (c *Client) Chain(request *wire.Request, handler Handler) error {
	cost := request.WindowCost()
	c.mu.Lock()
	err := c.enqueueLocked(request, cost, handler)
	c.mu.Unlock()
	return err
}

func (c *Client) hasRoom(cost int) bool {
	const bytesPerRequest = wire.WindowBytes / wire.WindowRequests
	q := &c.queue
	window := c.config.window
	return q.len() == 0 || q.len() < window && q.cost+cost <= max(wire.WindowBytes, window*bytesPerRequest)
}

// submitInTurn admits waiters in order, so that small requests cannot starve a
// large one. It is entered with the lock held, and releases it.
func (c *Client) submitInTurn(ctx context.Context, request *wire.Request, cost int, handler Handler) (int64, error) {
	c.waiters++
	c.mu.Unlock()
	var err error
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		err = ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for err == nil && c.refusal == nil && !c.hasRoom(cost) {
		c.mu.Unlock()
		select {
		case <-c.room:
		case <-ctx.Done():
			err = ctx.Err()
		}
		c.mu.Lock()
	}
	c.waiters--
	if err != nil {
		return 0, err
	}
	id := c.queue.tail
	return id, c.enqueueLocked(request, cost, handler)
}

func (c *Client) enqueueLocked(request *wire.Request, cost int, handler Handler) error {
	if c.refusal != nil {
		return c.refusal
	}
	slot := c.queue.next()
	if err := c.encode(slot, c.queue.tail, request); err != nil {
		slot.body = nil
		return err
	}
	slot.handler = handler
	slot.cost = cost
	slot.op = request.Op
	c.queue.push()
	if !c.flushDue {
		c.flushDue = true
		signal(c.kick)
	}
	return nil
}

func (c *Client) encode(slot *call, id int64, request *wire.Request) error {
	const frameLengthBytes = 4
	var size int
	if c.protocol == wire.Native {
		slot.body = wire.AppendRequestBody(slot.body[:0], request)
		size = len(slot.body)
	} else {
		if err := checkZooKeeperHas(request); err != nil {
			return err
		}
		slot.body, slot.xid = wire.AppendZooKeeperRequest(slot.body[:0], id, request)
		size = len(slot.body) - frameLengthBytes
	}
	if size > c.maxRequestBytes {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, size, c.maxRequestBytes)
	}
	return nil
}

func checkZooKeeperHas(request *wire.Request) error {
	if !request.Op.InZooKeeper() {
		return fmt.Errorf("%v is %w", request.Op, ErrNotSupported)
	}
	if request.Flags&wire.FlagLinearizable != 0 {
		return fmt.Errorf("a linearizable read is %w", ErrNotSupported)
	}
	for i := range request.Ops {
		if request.Ops[i].Op == wire.OpSetACL {
			return fmt.Errorf("setACL in a multi is %w", ErrNotSupported)
		}
		if err := checkZooKeeperHas(&request.Ops[i]); err != nil {
			return err
		}
	}
	return nil
}

// releaseLocked frees the calls before the id end, and offers their room.
func (c *Client) releaseLocked(end int64) {
	c.queue.release(end)
	if c.waiters > 0 {
		signal(c.room)
	}
}

// failCalls ends the calls before the id end. No connection may be active.
func (c *Client) failCalls(end int64, cause error) {
	q := c.pending()
	unknown := outcomeUnknown(cause)
	for id := q.head; id < end; id++ {
		if id < q.neverSent {
			q.ring.at(id).handler(nil, unknown)
		} else {
			q.ring.at(id).handler(nil, cause)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.releaseLocked(end)
}

// pending returns a copy of the queue for the reader.
func (c *Client) pending() queue {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.queue
}

func ignoreReply(*wire.Reply, error) {}
