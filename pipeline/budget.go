package pipeline

import (
	"slices"
	"time"
)

// Connections share one budget of buffered bytes. While it has room, each is
// bound only by its own limits. Once it is spent, each may still use floorBytes,
// so small requests go on; and those that sit on more without moving are closed.

// stallPatience is how long a connection may sit on its bytes while others need them.
const stallPatience = time.Second

// level is how full the budget is, in quarters.
type level int64

const (
	// Below lightLevel any one reply may be made, even one larger than the budget.
	lightLevel level = 1
	// Above trimLevel busy connections give back spare room too.
	trimLevel level = 2
	// Shedding goes on down to relievedLevel.
	relievedLevel level = 3
	spentLevel    level = 4
	// No reply that can wait may pass overdrawnLevel, and above it hoarders get no patience.
	overdrawnLevel level = 5
	// Above ruinLevel a connection whose replies cannot wait is closed.
	ruinLevel level = 6
)

func (r *Replica) bytesAt(l level) int64 { return r.opts.BufferBytes * int64(l) >> 2 }

func (r *Replica) above(l level) bool { return r.buffered.Load() > r.bytesAt(l) }

func (r *Replica) pressed() bool { return r.above(spentLevel) }

func (c *Conn) unsent() int {
	if c.out == nil {
		return 0
	}
	return len(c.out.B)
}

func (c *Conn) heldInput() int {
	if c.in == nil {
		return 0
	}
	return len(c.in.B) - c.inStart
}

// recharge brings the shared budget up to date with what the connection holds.
func (c *Conn) recharge() {
	held := c.reservedIn
	if c.in != nil {
		held = max(held, cap(c.in.B))
	}
	if c.out != nil {
		held += cap(c.out.B)
	}
	if held += c.queue.footprint() + c.sending; held != c.charged {
		c.r.buffered.Add(int64(held - c.charged))
		c.charged = held
	}
}

// hasOutputRoom reports whether a reply of about size bytes may be made now.
func (c *Conn) hasOutputRoom(size int) bool {
	if r := c.r; r.above(lightLevel) && (r.pressed() || r.buffered.Load()+int64(size) > r.bytesAt(overdrawnLevel)) {
		return c.sending == 0 && c.unsent()+size <= floorBytes
	}
	return c.unsent() < maxUnsentBytes && c.sending < 4*maxUnsentBytes
}

// mayAnswer also ends the turn of a connection whose reads are costly, however small
// their replies, since it holds the state's lock. Sending those replies resumes it.
func (c *Conn) mayAnswer(size int) bool {
	const visitsPerTurn = 10_000
	return c.visited < visitsPerTurn && c.hasOutputRoom(size)
}

func (c *Conn) overflow() {
	c.r.warn("closing a connection whose unsent output has grown too large", "client", c.client.Address, "bytes", c.unsent()+c.sending)
	c.r.metrics.dropped.Add(1)
	c.drop()
}

// hasQueueRoom reports whether another request may be admitted.
func (c *Conn) hasQueueRoom() bool {
	q := &c.queue
	if q.len() == 0 {
		return true
	}
	if c.r.pressed() {
		return !c.fenced && q.cost < floorBytes
	}
	return !c.fenced && q.len() < maxQueuedRequests && q.cost < maxQueuedBytes
}

// wantsInput decides whether to read on. A large request reserves its room
// first, so that many of them cannot arrive half way and jam the budget.
func (c *Conn) wantsInput() bool {
	switch need := c.codec.Need; {
	case c.phase >= closing:
		return true // and discard it
	case c.stalled:
		return c.heldInput() == 0 || c.heldInput() < readAheadBytes && !c.r.pressed()
	case need <= readAheadBytes:
		c.reservedIn = 0
	case c.reservedIn > 0:
	case c.r.pressed():
		return false
	default:
		c.reservedIn, c.progressedAt = need, time.Time{}
		c.recharge() // first, since allocating may wait for the collector while others decide
		c.in.B = slices.Grow(c.in.B, need+floorBytes-c.heldInput())
	}
	return true
}

// hoarder is a connection that holds more than its floor, and since when it is to blame for that.
type hoarder struct {
	conn  *Conn
	since time.Time
}

func (c *Conn) awaitsReservation() bool { return c.codec.Need > readAheadBytes && c.reservedIn == 0 }

// asHoarder leaves out queues that drain by themselves. A connection that the
// server holds up gets more patience, but not without end: its queued reads may
// be what has spent the budget that they wait for.
func (c *Conn) asHoarder() (hoarder, bool) {
	h := hoarder{c, c.progressedAt}
	if c.sending == 0 && (c.stalled || c.awaitsReservation()) {
		h.since = h.since.Add(4 * stallPatience)
	}
	held := c.charged
	if !c.stalled {
		held -= c.queue.footprint()
	}
	return h, held > floorBytes && c.queue.writes == 0
}

// shed closes the connections that have sat longest on their bytes, until the
// budget has room. leaving is held by those already closed, until their transports let go.
func (r *Replica) shed(hoarders []hoarder, leaving int64) {
	slices.SortStableFunc(hoarders, func(a, b hoarder) int { return a.since.Compare(b.since) })
	buffered := r.buffered.Load() - leaving
	for _, h := range hoarders {
		if buffered <= r.bytesAt(relievedLevel) || r.now.Sub(h.since) < stallPatience && buffered <= r.bytesAt(overdrawnLevel) {
			return
		}
		r.warn("closing a stalled connection to free its buffers", "client", h.conn.client.Address, "clientBufferLimit", r.opts.BufferBytes)
		r.metrics.dropped.Add(1)
		h.conn.mu.Lock()
		buffered -= int64(h.conn.charged)
		h.conn.drop()
		h.conn.mu.Unlock()
		r.touch(h.conn)
	}
}
