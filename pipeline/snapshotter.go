package pipeline

import (
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/mailbox"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
)

// logGrowth is what has been logged since the last snapshot was asked for.
type logGrowth struct {
	bytes int64
	txns  int
}

// add counts a batch, and starts again if that makes a snapshot due.
func (g *logGrowth) add(batch txn.Batch, o *Options, treeBytes int64) (due bool) {
	g.bytes += int64(len(batch))
	g.txns += batch.Count()
	due = g.txns >= o.SnapshotTxns
	if o.SnapshotTxns == 0 {
		due = g.bytes > o.SnapshotMinBytes && g.bytes > treeBytes
	}
	due = due || g.bytes > o.SnapshotMaxBytes
	if due {
		*g = logGrowth{}
	}
	return due
}

// snapshotter is the worker that takes snapshots and looks after the disk. A
// failed snapshot is only an alarm: the log has everything.
type snapshotter struct {
	surroundings
	store *store.Store
	state *state.Shared

	// Other goroutines may use these.
	wanted, awaited, diskCheckDue, diskFull atomic.Bool
	slack                                   atomic.Int64 // what may still be logged before the snapshot should hurry
	callers                                 *mailbox.Mailbox[chan<- SnapshotResult]

	running   bool
	hurried   bool
	startedAt time.Time
	waiting   []chan<- SnapshotResult
}

func newSnapshotter(env surroundings, files *store.Store, shared *state.Shared) *snapshotter {
	s := &snapshotter{surroundings: env, store: files, state: shared}
	s.callers = mailbox.New[chan<- SnapshotResult](s.request)
	return s
}

// SnapshotResult is the outcome of Snapshot.
type SnapshotResult struct {
	Info snapshot.Info
	Err  error
}

// Snapshot takes a snapshot that holds at least all that is applied now.
func (r *Replica) Snapshot() <-chan SnapshotResult {
	result := make(chan SnapshotResult, 1)
	r.snapshotter.callers.Put(result)
	return result
}

// SnapshotCanRest reports whether the Snapshotter, which alone may ask, should
// leave the processor to requests for a moment before its next step. It should
// not if somebody waits for the snapshot, or if the log is growing fast, since
// all that is logged meanwhile must be copied into it.
func (r *Replica) SnapshotCanRest() bool {
	s := r.snapshotter
	return s.running && s.slack.Load() > 0 && !s.hurried && !s.awaited.Load()
}

// request asks for a snapshot that somebody waits for.
func (s *snapshotter) request() {
	s.awaited.Store(true)
	s.start()
}

func (s *snapshotter) start() {
	s.wanted.Store(true)
	s.opts.Wake(Snapshotter)
}

func (s *snapshotter) askToCheckDisk() {
	s.diskCheckDue.Store(true)
	s.opts.Wake(Snapshotter)
}

func (s *snapshotter) noteLogged(bytes int) { s.slack.Add(-int64(bytes)) }

func (s *snapshotter) step() (more bool) {
	if s.diskCheckDue.Swap(false) {
		s.checkDisk()
	}
	if !s.running && s.wanted.Swap(false) {
		s.begin()
	}
	if s.running {
		if info, done, err := s.store.StepSnapshot(s.state.Lend); done {
			s.end(info, err)
		}
	}
	return s.running || s.wanted.Load() || s.diskCheckDue.Load()
}

func (s *snapshotter) begin() {
	s.running = true
	s.hurried = s.awaited.Swap(false)
	s.startedAt = s.opts.Clock()
	s.waiting = s.callers.Take()
	s.state.Lend(func(st *state.State) { s.slack.Store(st.Tree.DataBytes() / 4) })
}

func (s *snapshotter) end(info snapshot.Info, err error) {
	now := s.opts.Clock()
	took := now.Sub(s.startedAt)
	if err != nil {
		s.metrics.snapshotFailures.Add(1)
		s.warnings.Alarm("the snapshot failed", "reason", err)
	} else {
		s.metrics.snapshots.record(1, took)
		s.metrics.lastSnapshot.Store(&SnapshotMark{info.Zxid, now})
		s.opts.Logger.Debug("took a snapshot", "zxid", txn.Hex(info.Zxid), "bytes", info.Bytes, "took", took)
	}
	for _, caller := range s.waiting {
		caller <- SnapshotResult{info, err}
	}
	s.running = false
	s.waiting = nil
}

// checkDisk looks at the free space, and prepares a spare log segment if there is room.
func (s *snapshotter) checkDisk() {
	free, err := s.store.FreeBytes()
	full := err == nil && free < s.opts.MinFreeDisk
	s.diskFull.Store(full)
	switch {
	case full:
		s.warnings.Warn("the disk is nearly full", "free", free, "minFreeDisk", s.opts.MinFreeDisk)
		return
	case err == nil && free < 4*s.opts.MinFreeDisk:
		s.warnings.Warn("the disk is filling up", "free", free, "minFreeDisk", s.opts.MinFreeDisk)
	}
	more, err := s.store.Log().Prepare()
	if err != nil {
		s.warnings.Warn("cannot prepare a log segment", "reason", err)
	} else if more {
		s.diskCheckDue.Store(true)
	}
}
