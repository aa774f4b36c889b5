package pipeline

import (
	"time"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// Replica is one server's copy of the service. It only wires the workers together.
type Replica struct {
	opts    Options
	store   *store.Store
	state   state.Shared
	metrics metrics

	hub         *session.Hub
	core        *core
	logWriter   *logWriter
	logReader   *logReader
	snapshotter *snapshotter
}

// environment is what every worker is given.
type environment struct {
	opts     *Options
	metrics  *metrics
	warnings *logging.Throttle

	expiryLines *logging.Ration
}

// Open recovers a replica from its data folders.
func Open(opts Options) (*Replica, error) {
	started := opts.Clock()
	files, recovered, err := store.Open(opts.Store)
	if err != nil {
		return nil, err
	}
	now := opts.Clock()
	r := &Replica{opts: opts, store: files}
	r.state.State = recovered.State
	r.metrics.recovery = now.Sub(started)
	r.opts.Zab.Initialize = recovered.Initialize
	node := zab.New(r.opts.Zab, recovered.Promise, recovered.History, now)

	env := environment{opts: &r.opts, metrics: &r.metrics, warnings: logging.NewThrottle(opts.Logger, opts.Clock)}
	env.expiryLines = logging.NewRation(opts.Logger, "expiring a session", expiryLinesPerMinute)
	r.snapshotter = newSnapshotter(env, files, &r.state)
	r.logWriter = newLogWriter(env, files, r.handOver)
	r.logReader = newLogReader(env, files, r.snapshotter.request)
	r.hub = session.NewHub(&r.state, r.laneOptions(env.warnings))
	r.core = newCore(env, node, &r.state, r.hub, diskWorkers{r.logWriter, r.logReader, r.snapshotter})
	r.core.sinceSnapshot = logGrowth{recovered.LogBytes, recovered.LogTxns}
	r.snapshotter.space.noteLogged(int(recovered.LogBytes))

	opts.Logger.Info("recovered", "zxid", txn.Hex(node.Log().Last()), "znodes", r.state.Tree.Len(),
		"sessions", r.state.SessionCount(), "took", r.metrics.recovery.Round(time.Millisecond))
	return r, nil
}

func (r *Replica) laneOptions(warnings *logging.Throttle) session.Options {
	o := &r.opts
	return session.Options{
		Lanes:       o.Lanes,
		Bounds:      o.LaneBounds,
		Clock:       o.Clock,
		Secrets:     o.Secrets,
		FirstToken:  o.Zab.Rand.Uint64(),
		Logger:      o.Logger,
		Warnings:    warnings,
		Audit:       o.Audit,
		WakeLane:    o.WakeLane,
		WakeCore:    func() { o.Wake(Core) },
		Submitted:   r.handOver,
		WakeAuditor: func() { o.Wake(Auditor) },
		ReadHistory: r.logReader.readHistory,
		NoteRead:    func(took time.Duration) { r.metrics.reads.record(1, took) },

		PeerTimeout:       o.Zab.Timeout,
		Beat:              o.beat(),
		MinSessionTimeout: o.MinSessionTimeout,
		MaxSessionTimeout: o.MaxSessionTimeout,
		SlowRequest:       o.SlowRequest,
		MaxSessions:       o.MaxSessions,
		MaxWatches:        o.MaxWatches,
		MaxRequestBytes:   o.MaxRequestBytes,
		BatchBytes:        o.BatchBytes,
		WindowBytes:       o.UncommittedBytes / 2,
		BufferBytes:       o.BufferBytes,
		MemoryLimit:       o.MemoryLimit,

		ACL:              &o.ACL,
		SASLUsers:        o.SASLUsers,
		GSSAPI:           o.GSSAPI,
		RequiredSchemes:  o.RequiredSchemes,
		AllowSASLFailure: o.AllowSASLFailure,
	}
}

// handOver tells the Core of a submission or an fsync. Under a light load, waking
// its goroutine would cost more than the step. Under a heavy one the caller has work of its own.
func (r *Replica) handOver() {
	if r.core.isQuiet.Load() {
		r.opts.RunCore()
	} else {
		r.opts.Wake(Core)
	}
}

// Lanes returns the lanes, to which a transport gives the client connections.
func (r *Replica) Lanes() []*session.Lane { return r.hub.Lanes() }

// Beat returns the longest that the Core may go without a step.
func (r *Replica) Beat() time.Duration { return r.opts.beat() }

// Step does one bounded piece of a worker's job, and reports whether more is ready.
func (r *Replica) Step(w Worker) (more bool, err error) {
	switch w {
	case LogWriter:
		return false, r.logWriter.step()
	case LogReader:
		return r.logReader.step(), nil
	case Snapshotter:
		return r.snapshotter.step(), nil
	case Auditor:
		r.hub.WriteAudit()
		return false, nil
	}
	return r.core.step()
}

// Close writes the last of the audit log, and releases the files and the memory.
func (r *Replica) Close() error {
	r.hub.WriteAudit()
	r.core.publishStopped()
	replaceState(&r.state, state.New()) // late callers of Status find an empty tree
	r.logWriter.close()
	return r.store.Close()
}

// replaceState frees the old state outside the lock, since that takes as long as the tree is large.
func replaceState(shared *state.Shared, next *state.State) {
	shared.Lock()
	old := shared.State
	shared.State = next
	shared.Installs++
	shared.Unlock()
	old.Close()
}

// Inspect returns the protocol's state and the replicated state, for a driver
// that checks them between steps. Both may only be read, on the Core's
// goroutine, until its next step.
func (r *Replica) Inspect() (*zab.Node, *state.State) { return r.core.node, r.state.State }
