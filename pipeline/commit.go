package pipeline

import (
	"iter"
	"time"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/znode/txn"
)

// commit is the third stage. Zab decides what a quorum has on disk, and commit
// releases those batches in order. One server is a quorum of one.
//
// A client's sync is the same question without a write, so commit answers those too.
type commit struct {
	node   *zab.Node
	waits  *timer
	logged fifo.Queue[loggedBatch]

	ticket    uint64 // of the newest sync request
	waiters   fifo.Queue[syncWaiter]
	confirmed fifo.Queue[zab.Confirmed]
}

// loggedBatch is a batch between this server's log queue and final.
type loggedBatch struct {
	last int64
	at   time.Time
}

type syncWaiter struct {
	ticket uint64
	done   func(confirmed bool)
}

func (c *commit) takeWork(now time.Time, work *zab.Work) {
	for _, op := range work.Disk {
		if op.Kind == zab.OpAppend {
			c.logged.Push(loggedBatch{op.Batch.Last(), now})
		}
	}
	c.confirmed.Push(work.Syncs...)
}

// release yields about room bytes of batches, which the caller must apply.
func (c *commit) release(now time.Time, room int) iter.Seq[txn.Batch] {
	return func(yield func(txn.Batch) bool) {
		for room > 0 {
			batch := c.node.NextCommitted()
			if batch == nil {
				return
			}
			room -= len(batch)
			c.recordWait(now, batch)
			if !yield(batch) {
				return
			}
		}
	}
}

func (c *commit) recordWait(now time.Time, batch txn.Batch) {
	var waited time.Duration
	for c.logged.Len() > 0 && c.logged.First().last <= batch.Last() {
		waited = now.Sub(c.logged.Pop().at)
	}
	c.waits.record(batch.Count(), waited)
}

// hasBatch reports whether release has more for a state at this zxid.
func (c *commit) hasBatch(applied int64) bool {
	log := c.node.Log()
	return applied < min(log.Commit(), log.Durable())
}

// awaitSync calls done once this server has applied all that any server had
// acknowledged by the next requestSync, or has lost its leader.
func (c *commit) awaitSync(done func(confirmed bool)) { c.waiters.Push(syncWaiter{c.ticket + 1, done}) }

func (c *commit) requestSync() {
	if all := c.waiters.Items(); len(all) > 0 && all[len(all)-1].ticket > c.ticket {
		c.ticket++
		c.node.RequestSync(c.ticket)
	}
}

func (c *commit) hasSyncToComplete(applied int64) bool {
	return c.confirmed.Len() > 0 && c.confirmed.First().Zxid <= applied
}

func (c *commit) completeSyncs(applied int64) {
	for c.hasSyncToComplete(applied) {
		ticket := c.confirmed.Pop().Ticket
		for c.waiters.Len() > 0 && c.waiters.First().ticket <= ticket {
			c.waiters.Pop().done(true)
		}
	}
}

func (c *commit) abandonSyncs() {
	for c.waiters.Len() > 0 {
		c.waiters.Pop().done(false)
	}
	c.confirmed = fifo.Queue[zab.Confirmed]{}
}
