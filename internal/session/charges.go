package session

import "time"

// charges are what the budget knows of a connection.
type charges struct {
	bytes [accounts]int // above the floor
	waits [accounts]bool
	grown int // since the last recharge

	// stalledAt is when the server began to wait for the client to read, or to
	// finish a large request. Each floor of bytes that moves restarts it.
	stalledAt time.Time
	moved     int
}

func (ch *charges) total() (sum int) {
	for _, bytes := range ch.bytes {
		sum += bytes
	}
	return sum
}

func (ch *charges) startStallTimer(now time.Time) {
	if ch.stalledAt.IsZero() {
		ch.restartStallTimer(now)
	}
}

func (ch *charges) restartStallTimer(now time.Time) {
	ch.stalledAt = now
	ch.moved = 0
}

func (c *Conn) noteProgress(bytes int) {
	c.charges.moved += bytes
	if c.charges.moved >= c.lane.budget.floor {
		c.charges.restartStallTimer(c.lane.now)
	}
}

// waitsForClient reports whether only the client can free what the connection holds.
func (c *Conn) waitsForClient() bool {
	return c.out.full || c.in.reserved > 0 && !c.in.blocked || c.state >= closing
}

// noteGrowth keeps the budget close to the truth between turns, without an atomic step for each message.
func (c *Conn) noteGrowth(bytes int) {
	c.charges.grown += bytes
	if c.charges.grown > c.lane.budget.floor {
		c.recharge()
	}
}

// recharge brings the budget up to date with what the connection holds.
func (c *Conn) recharge() {
	budget, ch := &c.lane.budget, &c.charges
	holds := [accounts]int{
		inputAccount:   len(c.in.held()) - c.in.reserved,
		requestAccount: c.in.reserved + c.queue.footprint(),
		replyAccount:   c.replyBytes(),
		eventAccount:   c.out.events,
	}
	for a := range accounts {
		if bytes := max(0, holds[a]-budget.floor); bytes != ch.bytes[a] {
			budget.charge(a, bytes-ch.bytes[a])
			ch.bytes[a] = bytes
		}
	}
	ch.grown = 0
	if c.out.unsent == 0 && !c.waitsForClient() {
		ch.stalledAt = time.Time{}
	}
}
