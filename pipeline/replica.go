package pipeline

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// mode says what a replica does with requests.
type mode uint8

const (
	waiting mode = iota // no leader: requests wait
	serving
	readOnly
)

// Replica is one server's copy of the service.
type Replica struct {
	opts  Options
	store *store.Store

	// mu guards what reads look at. Only the Core writes any of it, so the Core
	// reads it without the lock.
	mu       sync.RWMutex
	state    *state.State
	mode     mode
	syncDone uint64 // syncs up to this ticket are complete

	// The tables are changed under mu, or under its read lock and watchMu.
	watchMu   sync.Mutex
	watches   watch.Table[*Conn]
	streams   watch.Table[*stream]
	watchRoom int64 // bytes that both may take, under watchMu; 0: no limit

	inbox    inbox
	disk     diskQueue
	fetches  fetchQueue
	keeper   snapshotKeeper
	metrics  metrics
	warnings warnings

	buffered atomic.Int64 // bytes that all connections hold
	draining atomic.Bool
	ensemble atomic.Uint64
	view     atomic.Pointer[EnsembleView]

	inPool, outPool bufferPool
	scratches       sync.Pool

	connsMu sync.Mutex
	conns   []*Conn

	core
}

// core is the Core worker's own.
type core struct {
	node *zab.Node
	now  time.Time
	term uint64

	forwarder
	prep *prep // nil unless this server leads
	finisher
	catchUp
	housekeeping
	digests digestRing
	failure error
}

// Open recovers a replica from its data folders.
func Open(opts Options) (*Replica, error) {
	started := opts.Clock()
	st, recovered, err := store.Open(opts.Store)
	if err != nil {
		return nil, err
	}
	r := &Replica{opts: opts, store: st, state: recovered.State}
	r.now = opts.Clock()
	r.opts.Zab.Initialize = recovered.Initialize
	r.node = zab.New(r.opts.Zab, recovered.Promise, recovered.History, r.now)
	r.bySession, r.byToken, r.remote = map[int64]*Conn{}, map[uint64]*Conn{}, map[uint64]*remoteQueue{}
	r.nextToken = opts.Zab.Rand.Uint64()
	r.keeper.logBytes, r.keeper.logTxns = recovered.LogBytes, recovered.LogTxns
	r.metrics.recovery = r.now.Sub(started)
	r.publish()
	opts.Logger.Info("recovered", "zxid", txn.Hex(r.node.Log().Last()), "znodes", r.state.Tree.Len(),
		"sessions", r.state.SessionCount(), "took", r.metrics.recovery.Round(time.Millisecond))
	return r, nil
}

// Close releases the files and the memory.
func (r *Replica) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Close()
	r.state = state.New() // late callers of Status find an empty tree
	if r.inbox.installed != nil {
		r.inbox.installed.Close()
	}
	return r.store.Close()
}

// Step does one bounded piece of a worker's job, and reports whether more is ready.
func (r *Replica) Step(w Worker) (more bool, err error) {
	switch w {
	case LogWriter:
		return false, r.writeLog()
	case LogReader:
		return r.readLog(), nil
	case Snapshotter:
		return r.keepSnapshots(), nil
	}
	return r.stepCore(), r.failure
}

func (r *Replica) stepCore() (more bool) {
	r.tick()
	r.takeInbox()
	r.commit()
	r.followTerm()
	if !r.now.Before(r.nextBeat) {
		r.beat()
	}
	more = r.forward()
	more = r.catchUpStreams() || more
	r.node.Flush()
	r.dispatch()
	r.wakeTouched()
	return more || r.unapplied() || r.term != r.node.Term()
}

func (r *Replica) tick() {
	r.now = r.opts.Clock()
	r.node.Tick(r.now)
}

// followTerm reacts to gaining or losing a leader.
func (r *Replica) followTerm() {
	term := r.node.Term()
	if term == r.term {
		return
	}
	// r.remote stays: a follower with a faster disk serves, and forwards, before its leader does.
	r.term, r.prep = term, nil
	if term == 0 {
		r.setMode(waiting)
		r.publish()
		return
	}
	if r.node.Role() == zab.Leading {
		r.prep = newPrep(r)
	}
	r.setMode(serving)
	r.publish()
	r.opts.Logger.Info("serving", "as", r.view.Load().Mode, "zxid", txn.Hex(r.state.Zxid), "epoch", txn.Epoch(r.state.Zxid))
	r.forwardAgain()
}

func (r *Replica) setMode(m mode) {
	r.mu.Lock()
	r.mode = m
	r.mu.Unlock()
}

// Inspect returns the protocol's state and the replicated state, for a driver
// that checks them between steps. Both may only be read, on the Core's
// goroutine, until its next step.
func (r *Replica) Inspect() (*zab.Node, *state.State) { return r.node, r.state }
