package pipeline

import (
	"slices"
	"time"
)

// logged is a batch between this server's log queue and final.
type logged struct {
	last int64
	at   time.Time
}

// commit is the third stage. Zab decides what a quorum has on disk; the batches
// that it releases go to final in order. One server is a quorum of one.
func (r *Replica) commit() {
	r.node.Flush()
	// Followers hear of the commit, and the log of new batches, before final takes its time.
	r.dispatch()
	// A step applies a bounded amount, so that heartbeats and prep get their turn.
	for budget := 8 * r.opts.BatchBytes; budget > 0 && r.failure == nil; {
		b := r.node.NextCommitted(r.hasStreams)
		if b == nil {
			break
		}
		budget -= len(b)
		waited := time.Duration(0)
		for len(r.inFlight) > 0 && r.inFlight[0].last <= b.Last() {
			waited, r.inFlight = r.now.Sub(r.inFlight[0].at), r.inFlight[1:]
		}
		r.metrics.stages[commitStage].record(b.Count(), waited)
		r.final(b)
	}
	r.completeSyncs()
}

// unapplied reports whether commit has work that needs no further input.
func (r *Replica) unapplied() bool {
	log := r.node.Log()
	return r.state.Zxid < min(log.Commit(), log.Durable()) || len(r.answered) > 0 && r.answered[0].Zxid <= r.state.Zxid
}

// completeSyncs answers the syncs that the leader confirmed and this server has caught up with.
func (r *Replica) completeSyncs() {
	done := uint64(0)
	for len(r.answered) > 0 && r.answered[0].Zxid <= r.state.Zxid {
		done, r.answered = r.answered[0].Ticket, r.answered[1:]
	}
	if done == 0 {
		return
	}
	r.mu.Lock()
	r.syncDone = max(r.syncDone, done)
	served := 0
	for ; served < len(r.syncWaiters) && r.syncWaiters[served].ticket <= done; served++ {
		c := r.syncWaiters[served].conn
		c.mu.Lock()
		c.answerQueued(&r.work, false)
		c.mu.Unlock()
		r.touch(c)
	}
	r.mu.Unlock()
	r.syncWaiters = slices.Delete(r.syncWaiters, 0, served)
}
