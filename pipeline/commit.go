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
	node    *zab.Node
	metrics *metrics
	logged  fifo.Queue[loggedBatch]
	durable int // how many of logged have a durableAt

	ticket    uint64 // of the newest sync request
	waiters   fifo.Queue[syncWaiter]
	confirmed fifo.Queue[zab.Confirmed]
}

// loggedBatch is a batch between this server's log queue and final.
type loggedBatch struct {
	last          int64
	at, durableAt time.Time
}

type syncWaiter struct {
	ticket uint64
	done   func(confirmed bool)
}

func (c *commit) takeWork(now time.Time, work *zab.Work) {
	for _, op := range work.Disk {
		if op.Kind == zab.OpAppend {
			c.logged.Push(loggedBatch{last: op.Batch.Last(), at: now})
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

// noteDurable records the time at which this server's disk got each batch, for the stages' timings.
func (c *commit) noteDurable(now time.Time) {
	logged := c.logged.Items()
	for c.durable < len(logged) && logged[c.durable].last <= c.node.Log().Durable() {
		logged[c.durable].durableAt = now
		c.durable++
	}
}

func (c *commit) recordWait(now time.Time, batch txn.Batch) {
	b := loggedBatch{at: now} // one that was recovered from the log has not waited
	for c.logged.Len() > 0 && c.logged.First().last <= batch.Last() {
		b = c.logged.Pop()
		c.durable = max(c.durable-1, 0)
	}
	if b.durableAt.IsZero() {
		b.durableAt = now
	}
	c.metrics.stages[commitStage].record(batch.Count(), now.Sub(b.at))
	c.metrics.untilDurable.record(batch.Count(), b.durableAt.Sub(b.at))
	c.metrics.untilCommitted.record(batch.Count(), now.Sub(b.durableAt))
}

// hasBatch reports whether a committed batch follows the applied zxid.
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
