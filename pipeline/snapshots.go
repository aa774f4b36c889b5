package pipeline

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
)

// snapshotKeeper decides when to take a snapshot. A failed one is only an alarm: the log has everything.
type snapshotKeeper struct {
	// The Core's own: the log since the last snapshot was asked for.
	logBytes int64
	logTxns  int

	wanted, awaited, chores, diskFull atomic.Bool
	// slack is how much more may be logged before the running snapshot should hurry.
	slack atomic.Int64

	mu      sync.Mutex
	callers []chan<- SnapshotResult // wait for the next snapshot to begin and end

	// The Snapshotter's own.
	running   bool
	hurried   bool
	startedAt time.Time
	waiting   []chan<- SnapshotResult
}

// SnapshotResult is the outcome of Snapshot.
type SnapshotResult struct {
	Info snapshot.Info
	Err  error
}

// Snapshot takes a snapshot that holds at least all that is applied now.
func (r *Replica) Snapshot() <-chan SnapshotResult {
	result := make(chan SnapshotResult, 1)
	r.keeper.mu.Lock()
	r.keeper.callers = append(r.keeper.callers, result)
	r.keeper.mu.Unlock()
	r.requestSnapshot()
	return result
}

// requestSnapshot asks for a snapshot that somebody waits for.
func (r *Replica) requestSnapshot() {
	r.keeper.awaited.Store(true)
	r.keeper.wanted.Store(true)
	r.opts.Wake(Snapshotter)
}

func (r *Replica) countTowardsSnapshot(b txn.Batch) {
	k, o := &r.keeper, &r.opts
	k.logBytes += int64(len(b))
	k.logTxns += b.Count()
	k.slack.Add(-int64(len(b)))
	due := k.logTxns >= o.SnapshotTxns
	if o.SnapshotTxns == 0 {
		due = k.logBytes > o.SnapshotMinBytes && k.logBytes > r.state.Tree.DataBytes()
	}
	if due || k.logBytes > o.SnapshotMaxBytes {
		k.logBytes, k.logTxns = 0, 0
		k.wanted.Store(true)
		r.opts.Wake(Snapshotter)
	}
}

// keepSnapshots is the Snapshotter's step.
func (r *Replica) keepSnapshots() (more bool) {
	k := &r.keeper
	if k.chores.Swap(false) {
		r.doChores()
	}
	if !k.running && k.wanted.Swap(false) {
		k.hurried = k.awaited.Swap(false)
		k.mu.Lock()
		k.waiting, k.callers = k.callers, nil
		k.mu.Unlock()
		k.running, k.startedAt = true, r.opts.Clock()
		r.withState(func(s *state.State) { k.slack.Store(s.Tree.DataBytes() / 4) })
	}
	if k.running {
		if info, done, err := r.store.StepSnapshot(r.withState); done {
			r.snapshotEnded(info, err)
		}
	}
	return k.running || k.wanted.Load() || k.chores.Load()
}

// SnapshotCanRest reports whether the Snapshotter, which alone may ask, should
// leave the processor to requests for a moment before its next step. It should
// not if somebody waits for the snapshot, or if the log is growing fast, since
// all that is logged meanwhile must be copied into it.
func (r *Replica) SnapshotCanRest() bool {
	k := &r.keeper
	return k.running && k.slack.Load() > 0 && !k.hurried && !k.awaited.Load()
}

// withState lends the state between two batches.
func (r *Replica) withState(use func(*state.State)) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	use(r.state)
}

func (r *Replica) snapshotEnded(info snapshot.Info, err error) {
	k, now := &r.keeper, r.opts.Clock()
	if err != nil {
		r.metrics.snapshotFailures.Add(1)
		r.alarm("the snapshot failed", "reason", err)
	} else {
		r.metrics.snapshots.record(1, now.Sub(k.startedAt))
		r.metrics.lastSnapshot.Store(&SnapshotMark{info.Zxid, now})
		r.opts.Logger.Debug("took a snapshot", "zxid", txn.Hex(info.Zxid), "bytes", info.Bytes, "took", now.Sub(k.startedAt))
	}
	for _, caller := range k.waiting {
		caller <- SnapshotResult{info, err}
	}
	k.running, k.waiting = false, nil
}

func (r *Replica) doChores() {
	free, err := r.store.FreeBytes()
	full := err == nil && free < r.opts.MinFreeDisk
	r.keeper.diskFull.Store(full)
	switch {
	case full:
		r.warn("the disk is nearly full", "free", free, "minFreeDisk", r.opts.MinFreeDisk)
		return
	case err == nil && free < 4*r.opts.MinFreeDisk:
		r.warn("the disk is filling up", "free", free, "minFreeDisk", r.opts.MinFreeDisk)
	}
	more, err := r.store.Log().Prepare()
	if err != nil {
		r.warn("cannot prepare a log segment", "reason", err)
	} else if more {
		r.keeper.chores.Store(true)
	}
}
