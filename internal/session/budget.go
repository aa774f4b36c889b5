package session

import (
	"time"

	"github.com/paddock/paddock/internal/fifo"
)

// account is a use of buffers. The uses wait for one another, so each has a share that the others cannot take.
type account uint8

const (
	inputAccount   account = iota // read ahead, and not yet decoded
	requestAccount                // large requests on their way in, queued ones, and room for held reads' replies
	replyAccount                  // replies and stream events that are not yet sent
	eventAccount                  // notifications that are not yet sent
	accounts
)

// budget is a lane's part in the limit on all connections' buffers. It has two
// levels. At the limit, whoever needs more than a connection's floor waits its
// turn. Near it, connections that hold buffers and do not move are closed.
type budget struct {
	lane  *Lane
	limit int64
	share int // of each account, whatever the others hold
	floor int

	used    [accounts]int
	waiters [accounts]fifo.Queue[*Conn]
	served  *Conn // the waiter whose turn it is
}

func newBudget(l *Lane) budget {
	limit := l.opts.BufferBytes
	share := max(0, limit/8/int64(l.opts.Lanes))
	return budget{lane: l, limit: limit, share: int(share), floor: l.opts.Bounds.FloorBytes}
}

func (b *budget) hasRoom(a account) bool {
	return b.used[a] <= b.share || b.lane.hub.buffered.Load() < b.limit
}

// isAmple reports whether there is room that nobody waits for.
func (b *budget) isAmple(a account) bool { return b.waiters[a].Len() == 0 && b.hasRoom(a) }

// isTight reports whether stalled connections should be closed.
func (b *budget) isTight() bool { return b.lane.hub.buffered.Load() > b.limit-b.limit/4 }

// claim reports whether c may take more now. If not, it gets a turn once it may.
func (b *budget) claim(c *Conn, a account) bool {
	if b.isAmple(a) || b.served == c && b.hasRoom(a) {
		return true
	}
	b.wait(c, a)
	return false
}

func (b *budget) wait(c *Conn, a account) {
	if !c.charges.waits[a] {
		c.charges.waits[a] = true
		b.waiters[a].Push(c)
	}
}

func (b *budget) canServeWaiters() bool {
	return b.waiters[requestAccount].Len() > 0 && b.hasRoom(requestAccount) ||
		b.waiters[replyAccount].Len() > 0 && b.hasRoom(replyAccount)
}

func (b *budget) serveWaiters() {
	for a := range accounts {
		b.lane.work = b.lane.opts.Bounds.StepBytes
		for turns := b.waiters[a].Len(); turns > 0 && b.lane.work > 0 && b.hasRoom(a); turns-- {
			b.served = b.waiters[a].Pop()
			b.served.charges.waits[a] = false
			b.served.pump()
		}
	}
	b.served = nil
}

func (b *budget) charge(a account, bytes int) {
	b.used[a] += bytes
	total := b.lane.hub.buffered.Add(int64(bytes))
	if total < b.limit && total-int64(bytes) >= b.limit {
		b.lane.hub.wakeLanes(b.lane)
	}
}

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
