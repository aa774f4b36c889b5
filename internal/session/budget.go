package session

import "github.com/paddock/paddock/internal/fifo"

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
	floor int // of each account, for each connection: it is not charged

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
