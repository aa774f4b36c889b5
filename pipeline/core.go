package pipeline

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/internal/mailbox"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// quietBytes of transactions take a few microseconds to prepare or apply.
const quietBytes = 1 << 10

// core is the worker that runs the four stages, Zab and the timers. It alone writes the state.
type core struct {
	environment
	node  *zab.Node
	state *state.Shared
	hub   *session.Hub
	disk  diskWorkers

	// Other goroutines may use these.
	calls    *mailbox.Mailbox[func()]
	view     atomic.Pointer[EnsembleView]
	ensemble atomic.Uint64
	ports    atomic.Pointer[health.Ports]
	draining atomic.Bool
	isQuiet  atomic.Bool // its last step left no more than a few small writes in flight

	prep    *prep // nil unless this server leads
	propose propose
	commit  commit
	final   *final

	now       time.Time
	serving   session.Serving
	intake    intake
	forwarder forwarder
	digests   digestRing
	health    healthState
	// released says that the state is an empty stand-in, while a leader's snapshot loads.
	released bool
	housekeeping
}

// diskWorkers do all that would make the Core wait for the disk.
type diskWorkers struct {
	writer      *logWriter
	reader      *logReader
	snapshotter *snapshotter
}

func newCore(env environment, node *zab.Node, shared *state.Shared, hub *session.Hub, disk diskWorkers) *core {
	c := &core{environment: env, node: node, state: shared, hub: hub, disk: disk, now: env.opts.Clock()}
	c.calls = mailbox.New[func()](func() { env.opts.Wake(Core) })
	c.propose = propose{node: node, opts: env.opts, metrics: env.metrics, laneRoom: hub.Room}
	c.commit = commit{node: node, metrics: env.metrics}
	c.final = newFinal(env, shared, hub)
	c.intake = newIntake(hub.Recycle)
	c.serving.OrphanedAt = node.OrphanedAt()
	c.publish()
	c.tellLanes(false)
	return c
}

// step moves each stage on by a bounded amount, and reports whether more could move at once.
func (c *core) step() (more bool, err error) {
	c.takeMail()
	if c.prep != nil {
		draft := c.prep.fill(c.now, c.propose.nextZxid(), c.propose.room())
		c.propose.submit(draft)
	}
	c.flush() // the log and the followers get to work before final takes its time
	for batch := range c.commit.release(c.now, c.applyRoom()) {
		if err := c.final.apply(batch, &c.serving); err != nil {
			return false, fmt.Errorf("apply %w", err)
		}
		c.noteApplied(batch)
	}
	c.commit.completeSyncs(c.state.Zxid)
	c.keepHouse()
	c.flush()
	c.compact()
	more = c.hasMore()
	c.isQuiet.Store(!more && c.serving.Tenure != 0 && c.node.Log().UnappliedBytes() < quietBytes)
	return more, nil
}

func (c *core) hasMore() bool {
	return c.node.Term() != c.serving.Tenure ||
		c.state.Tree.IsCompacting() ||
		c.commit.hasSyncToComplete(c.state.Zxid) ||
		c.commit.hasBatch(c.state.Zxid) && c.applyRoom() > 0 ||
		c.prep != nil && c.prep.hasWork() && c.propose.room() > 0
}

// applyRoom holds final back while a lane is a whole window behind. A server
// that is still joining must not keep its leader waiting.
func (c *core) applyRoom() int {
	if c.released {
		return 0
	}
	stepBytes := 8 * c.opts.BatchBytes
	if c.node.Term() == 0 {
		return stepBytes
	}
	return min(stepBytes, c.hub.Room(c.opts.UncommittedBytes))
}

func (c *core) noteApplied(batch txn.Batch) {
	c.digests.record(c.state.Zxid, c.state.Digest())
	isSnapshotDue := c.sinceSnapshot.add(batch, c.opts, c.state.Tree.DataBytes())
	if isSnapshotDue {
		c.disk.snapshotter.start()
	}
	c.disk.snapshotter.noteLogged(len(batch))
	if batch.SetsMembers() {
		c.nextBeat = c.now // which publishes the change
	}
}

func (c *core) tick() {
	c.now = c.opts.Clock()
	c.node.Tick(c.now)
}

// takeMail takes all that the other workers, the peers and the lanes have left.
func (c *core) takeMail() {
	c.tick()
	for _, done := range c.disk.writer.done.Take() {
		c.takeStored(done)
		c.commit.noteDurable(c.now)
	}
	for _, call := range c.calls.Take() {
		call()
	}
	c.dispatch() // followers' reports renew their sessions before prep can expire them
	c.followTerm()
	for _, s := range c.hub.TakeSubmissions() {
		c.takeSubmission(s)
	}
	c.forwarder.send(c.node)
	c.requestSyncs()
}

func (c *core) takeStored(done storedOps) {
	if done.noRoom {
		c.node.RefuseSnapshot()
	}
	if done.installed == nil {
		c.node.Stored(done.count)
		return
	}
	// An install is the last operation in its queue; those before it belong to the old log.
	c.node.Stored(done.count - 1)
	if done.reloaded {
		c.adopt(done.installed)
	} else {
		c.install(done.installed)
	}
	c.node.Stored(1)
}

// followTerm reacts to gaining or losing a leader.
func (c *core) followTerm() {
	term := c.node.Term()
	if term == c.serving.Tenure {
		return
	}
	c.serving.Tenure = term
	c.serving.OrphanedAt = c.node.OrphanedAt()
	c.serving.ReadOnly = c.serving.ReadOnly && term == 0
	c.prep = nil
	// Followers' messages are kept: a follower with a faster disk may forward writes before its leader serves.
	c.intake.drop(c.opts.Zab.ID)
	c.forwarder = forwarder{}
	c.commit.abandonSyncs()
	if term != 0 {
		c.final.routes.forgetHellos() // not when the leader is lost, since catching up may answer them
	}
	if term != 0 && c.node.Role() == zab.Leading {
		c.prep = newPrep(c.environment, c.now, c.state.State, &c.intake, c.node, c.hub.HasDelivered)
		c.reported = map[uint64]reported{}
		c.restrictWrites()
	}
	c.tellLanes(false)
	c.publish()
	if term != 0 {
		zxid := c.state.Zxid
		c.opts.Logger.Info("serving", "as", c.view.Load().Mode, "zxid", txn.Hex(zxid), "epoch", txn.Epoch(zxid))
	}
}

// news returns a message for a lane that has no batch in it.
func (c *core) news() *session.Applied {
	a := c.hub.NewApplied()
	a.Zxid = c.state.Zxid
	a.Serving = c.serving
	return a
}

// tellLanes sends every lane the server's status.
func (c *core) tellLanes(isBeat bool) {
	for lane := range c.opts.Lanes {
		a := c.news()
		a.Beat = isBeat
		c.hub.Post(lane, a)
	}
}
