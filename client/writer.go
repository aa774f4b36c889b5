package client

import (
	"context"
	"time"

	"github.com/paddock/paddock/wire"
)

// heartbeatsPerTimeout keeps a connection from idling for over a third of the timeout.
const heartbeatsPerTimeout = 6

// writeLoop sends what callers queue, and pings when they queue nothing.
func (c *Client) writeLoop(ctx context.Context, conn *connection) error {
	heartbeat := time.NewTicker(conn.timeout() / heartbeatsPerTimeout)
	defer heartbeat.Stop()
	for {
		if err := c.flush(conn); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-c.kick:
		case <-heartbeat.C:
			conn.writing.Lock()
			if !conn.sentRecently {
				_ = c.Chain(&wire.Request{Op: wire.OpPing}, ignoreReply) // refused only when closing
			}
			conn.sentRecently = false
			conn.writing.Unlock()
		}
	}
}

func (c *Client) flush(conn *connection) error {
	conn.writing.Lock()
	defer conn.writing.Unlock()
	c.gather(conn)
	if len(conn.out) == 0 {
		return nil
	}
	_, err := conn.socket.Write(conn.out)
	conn.discard(len(conn.out))
	return err
}

// flushFromReader saves waking the writer when the socket takes everything at once.
func (c *Client) flushFromReader(conn *connection) {
	if !conn.writing.TryLock() {
		signal(c.kick)
		return
	}
	c.gather(conn)
	if len(conn.out) > 0 {
		conn.discard(conn.direct.write(conn.out))
	}
	unsent := len(conn.out)
	conn.writing.Unlock()
	if unsent > 0 {
		signal(c.kick)
	}
}

func (conn *connection) discard(sent int) {
	switch {
	case sent == len(conn.out) && cap(conn.out) > keptBufferBytes:
		conn.out = nil
	case sent > 0:
		conn.out = conn.out[:copy(conn.out, conn.out[sent:])]
	}
}

// gather moves waiting calls into conn.out, as far as the server's window allows.
func (c *Client) gather(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flushDue = false
	q := &c.queue
	out := conn.out
	conn.encoder.Acked = q.head - 1
	for ; q.sent < q.tail; q.sent++ {
		slot := q.ring.at(q.sent)
		inFlight := int(q.sent - q.head)
		if conn.welcome.Protocol == wire.Native {
			if inFlight > 0 && (inFlight >= conn.welcome.WindowRequests || q.sentCost+slot.cost > conn.welcome.WindowBytes) {
				break
			}
			out = conn.encoder.AppendBody(out, q.sent, slot.body)
		} else {
			if inFlight > 0 && (slot.op == wire.OpAuth || slot.op == wire.OpSASL) {
				break // ZooKeeper would answer it out of turn
			}
			out = append(out, slot.body...)
		}
		q.sentCost += slot.cost
		conn.sentRecently = true
	}
	conn.encoder.Seal(out)
	conn.out = out
	q.neverSent = max(q.neverSent, q.sent)
}
