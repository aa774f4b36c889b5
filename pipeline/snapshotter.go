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
	environment
	store *store.Store
	state *state.Shared
	space *diskSpace

	// Other goroutines may use these.
	wanted       atomic.Bool // another snapshot is due
	awaited      atomic.Bool // and somebody waits for it
	diskCheckDue atomic.Bool
	slack        atomic.Int64 // what may still be logged before the snapshot should hurry
	callers      *mailbox.Mailbox[chan<- SnapshotResult]

	running   bool
	hurried   bool // somebody waits for the running snapshot
	startedAt time.Time
	waiting   []chan<- SnapshotResult
}

func newSnapshotter(env environment, files *store.Store, shared *state.Shared) *snapshotter {
	s := &snapshotter{environment: env, store: files, state: shared}
	s.space = newDiskSpace(env, files, shared)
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
// not if somebody waits for the snapshot, if the disk is short of room, or if the
// log is growing fast, since all that is logged meanwhile must be copied into it.
func (r *Replica) SnapshotCanRest() bool {
	s := r.snapshotter
	return s.running && s.slack.Load() > 0 && !s.hurried && !s.awaited.Load() && !s.space.isTight()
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

func (s *snapshotter) noteLogged(bytes int) {
	s.slack.Add(-int64(bytes))
	checkDue := s.space.noteLogged(bytes)
	if checkDue {
		s.askToCheckDisk()
	}
}

// resume follows an install, during which there is no state to take a snapshot of.
func (s *snapshotter) resume() {
	s.store.Adopted()
	s.askToCheckDisk()
}

func (s *snapshotter) step() (more bool) {
	if s.store.AwaitsState() {
		return false
	}
	if s.diskCheckDue.Swap(false) {
		s.checkDisk()
	}
	if !s.running && s.wanted.Swap(false) {
		s.begin()
	}
	if s.running {
		s.stepSnapshot()
	}
	return s.running || s.wanted.Load() || s.diskCheckDue.Load()
}

func (s *snapshotter) stepSnapshot() {
	if err := s.space.checkSnapshotFits(); err != nil {
		s.store.AbortSnapshot()
		s.end(snapshot.Info{}, err)
		return
	}
	info, done, err := s.store.StepSnapshot(s.state.Lend)
	if done {
		s.end(info, err)
	}
}

func (s *snapshotter) begin() {
	s.space.beginSnapshot()
	s.running = true
	s.hurried = s.awaited.Swap(false)
	s.startedAt = s.opts.Clock()
	s.waiting = s.callers.Take()
	s.state.Lend(func(st *state.State) { s.slack.Store(st.Tree.DataBytes() / 4) })
}

func (s *snapshotter) end(info snapshot.Info, err error) {
	now := s.opts.Clock()
	took := now.Sub(s.startedAt)
	s.metrics.lastSnapshotFailed.Store(err != nil)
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
	s.space.endSnapshot(took, err)
	s.diskCheckDue.Store(true)
	s.running = false
	s.waiting = nil
}

// checkDisk makes room if the disk is short of it, and otherwise prepares a spare log segment.
func (s *snapshotter) checkDisk() {
	before := s.space.level()
	report, err := s.space.check()
	if s.space.level() != before {
		s.opts.Wake(Core)
	}
	if err != nil {
		s.warnings.Warn("cannot look after the disk's free space", "reason", err)
	}
	if !s.running && s.space.wantsSnapshot(report) {
		s.wanted.Store(true)
	}
	if !s.space.hasRoomForSpare() {
		return
	}
	more, err := s.store.Log().Prepare()
	if err != nil {
		s.warnings.Warn("cannot prepare a log segment", "reason", err)
	} else if more {
		s.diskCheckDue.Store(true)
	}
}
