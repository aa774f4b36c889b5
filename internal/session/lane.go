package session

import (
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/mailbox"
	"github.com/paddock/paddock/internal/session/top"
)

// Lane owns connections, with their watches and streams. It runs on one goroutine and locks nothing of its own.
type Lane struct {
	hub   *Hub
	opts  *Options
	index int

	// Other goroutines may use these.
	applied     *mailbox.Mailbox[*Applied]
	calls       *mailbox.Mailbox[func()]
	undelivered atomic.Int64 // bytes that the Core has posted and the cursor has not passed
	delivered   atomic.Int64 // the cursor, as of the last whole batch
	published   publishedStats

	now      time.Time
	serving  Serving
	received int64 // the zxid of the newest Applied

	conns     []*Conn
	byToken   map[uint64]*Conn
	bySession map[int64]*Conn // a closed connection stays until its writes have their outcomes
	// ready have something to send, or room to go on. busy have more to do than one
	// turn allows, and wait apart so that a small request never queues behind them.
	ready, busy fifo.Queue[*Conn]

	view      view
	budget    budget
	submitter submitter
	syncs     syncs
	delivery  delivery
	watches   watches
	replay    replay
	listings  listings
	inspector inspector
	gssapi    gssapiSteps

	readBuffer []byte
	work       int // bytes that the running job may still make in this step
	stats      Stats
	meter      top.Meter
	warnings   logging.Deferred

	readsUntilSample int
	slow             []slowRequest
}

func newLane(h *Hub, index int) *Lane {
	l := &Lane{
		hub:        h,
		opts:       &h.opts,
		index:      index,
		received:   h.state.Zxid,
		byToken:    map[uint64]*Conn{},
		bySession:  map[int64]*Conn{},
		readBuffer: make([]byte, readBytes),
		meter:      top.NewMeter(h.opts.Clock(), uint64(index)),
	}
	l.applied = mailbox.New[*Applied](l.wake)
	l.calls = mailbox.New[func()](l.wake)
	l.delivered.Store(h.state.Zxid)
	l.view = newView(h.state, h.opts.ACL, &l.warnings)
	l.budget = newBudget(l)
	l.submitter = newSubmitter(l)
	l.delivery = delivery{lane: l, cursor: h.state.Zxid}
	l.watches.lane = l
	l.replay.lane = l
	l.listings.lane = l
	l.inspector.lane = l
	l.gssapi.lane = l
	return l
}

func (l *Lane) wake() { l.opts.WakeLane(l.index) }

// Step does a bounded piece of each of the lane's jobs, and reports whether more is ready.
func (l *Lane) Step() (more bool) {
	l.begin()
	l.takeMail()
	l.run(l.listings.step)
	l.run(l.budget.serveWaiters)
	l.run(l.delivery.step)
	l.run(l.replay.step)
	l.run(l.watches.dropAbandoned)
	l.run(l.inspector.step)
	l.run(l.serveReady)
	l.run(l.serveBusy)
	l.run(l.gssapi.step)
	l.submitter.endStep()
	return l.end()
}

// run gives a job its share of the step.
func (l *Lane) run(job func()) {
	l.work = l.opts.Bounds.StepBytes
	job()
}

// begin and end surround every call into the lane.
func (l *Lane) begin() { l.now = l.opts.Clock() }

func (l *Lane) end() (more bool) {
	l.warnings.Flush(l.opts.Warnings)
	l.logSlowRequests()
	l.publish()
	return l.ready.Len()+l.busy.Len() > 0 ||
		l.submitter.next != nil ||
		l.budget.canServeWaiters() ||
		l.delivery.hasWork() ||
		l.replay.hasWork() ||
		l.listings.hasWork() ||
		l.gssapi.hasWork() ||
		l.watches.abandoned.Len() > 0 ||
		l.inspector.left > 0
}

// takeMail takes it all: the Core's window bounds how much there can be.
func (l *Lane) takeMail() {
	for _, a := range l.applied.Take() {
		l.takeApplied(a)
		l.hub.recycleApplied(a)
	}
	for _, call := range l.calls.Take() {
		call()
	}
}

func (l *Lane) takeApplied(a *Applied) {
	if a.Serving != l.serving {
		l.changeServing(a)
	}
	l.received = a.Zxid
	l.takeOutcomes(a)
	l.noteDelivered(len(a.replies))
	if a.Batch != nil {
		l.delivery.backlog.Push(a.Batch)
	}
	l.syncs.complete(a.Synced)
	if a.Beat {
		l.inspector.start()
		l.submitter.beat = true
	}
}

// noteDelivered gives bytes back to the Core's window.
func (l *Lane) noteDelivered(bytes int) {
	l.undelivered.Add(-int64(bytes))
	if l.hub.coreWaits.Load() && l.hub.coreWaits.Swap(false) {
		l.opts.WakeCore()
	}
}

// changeServing reacts to a change in the server's status.
func (l *Lane) changeServing(a *Applied) {
	was := l.serving
	if l.submitter.next != nil {
		l.submitter.post() // under the tenure in which it was made
	}
	l.serving = a.Serving
	if was.Installs != l.serving.Installs {
		// Watches would miss the changes in between, so every connection must start again.
		l.hangUpAll("the state was replaced by a snapshot")
		l.delivery.skipTo(a.Zxid)
		l.replay.forgetHistory()
	}
	if l.serving.ReadOnly && !was.ReadOnly {
		l.hangUpAll("entering read-only mode")
	}
	if l.serving.Tenure != was.Tenure && l.serving.Tenure != 0 {
		l.submitter.beginTenure()
	}
}

func (l *Lane) hangUpAll(reason string) {
	for _, c := range l.conns {
		c.hangUp()
	}
	if len(l.conns) > 0 {
		l.opts.Logger.Info("closing client connections", "count", len(l.conns), "reason", reason)
	}
}

func (l *Lane) serveReady() {
	// Twice the share, so that a step can send all that its other jobs have made.
	l.work *= 2
	for turns := l.ready.Len(); turns > 0 && l.work > 0; turns-- {
		c := l.ready.Pop()
		c.isReady = false
		c.pump()
	}
}

func (l *Lane) serveBusy() {
	for turns := l.busy.Len(); turns > 0 && l.work > 0; turns-- {
		c := l.busy.Pop()
		c.isBusy = false
		c.pump()
	}
}
