package pipeline

import (
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/wire"
)

// settleWithoutLanes puts the state ahead of what the lanes have heard.
func (g *rig) settleWithoutLanes() {
	for w := slices.Index(g.woken[:], true); w >= 0; w = slices.Index(g.woken[:], true) {
		g.stepWorker(Worker(w))
	}
}

func TestNoReadOnceASessionHasLeftItsConnection(t *testing.T) {
	const ephemerals = 50
	for name, leave := range map[string]func(*rig, int64) []byte{
		"begun to close": func(_ *rig, id int64) []byte { return forwardedWrites(id, ephemerals+1, closeSession) },
		"moved": func(g *rig, id int64) []byte {
			hello := forward.Hello{Session: id, Secret: g.state.Session(id).Secret, Timeout: time.Second}
			return hello.Append(nil)
		},
	} {
		g := newRig(t, func(o *Options) { o.BatchBytes = 20 })
		c := g.native()
		id := c.welcome.Session
		c.do(times(ephemerals, create("/e", wire.EphemeralSequential))...)
		g.forward(2, leave(g, id))
		g.settleWithoutLanes()
		c.send(get("/"))
		g.stepLane(0)
		if g.state.Session(id) == nil {
			t.Fatal("the close takes one round")
		}
		if c.hasOutput() || !c.ended() {
			t.Errorf("a session that has %s is answered, or keeps its connection", name)
		}
	}
}

func TestEndOfAnOldConnectionSparesTheNew(t *testing.T) {
	old := newRig(t, nil).native()
	again := old.resume()
	old.disconnect()
	again.expect(wire.OK, create("/a", wire.Persistent))
}

func TestCloseSparesANodeThatIsNoLongerItsOwn(t *testing.T) {
	for _, modes := range [][]wire.CreateMode{nil, {wire.Ephemeral}, {wire.PersistentTTL}} {
		g := newRig(t, nil)
		owner, other := g.native(), g.native()
		owner.do(create("/e", wire.Ephemeral))
		g.blocked[LogWriter] = true
		other.send(remove("/e"))
		want := wire.ErrNoNode
		for _, mode := range modes {
			again := create("/e", mode)
			if mode == wire.PersistentTTL {
				again.TTL = owner.welcome.Session // a node keeps its TTL in the place of an owner
			}
			other.send(again)
			want = wire.OK
		}
		g.settle()
		owner.send(closeSession)
		g.settle()
		g.blocked[LogWriter] = false
		g.settle()
		g.native().expect(want, get("/e"))
	}
}

func TestUnansweredClientIsAlive(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	g.blocked[LogWriter] = true
	c.send(create("/a", wire.Persistent))
	g.pass(2 * time.Second)
	if left := g.timeLeft(c.welcome.Session); left < g.opts.MinSessionTimeout-g.Beat() {
		t.Errorf("its session has run down to %v", left)
	}
}

func TestReportThatComesWithTheDeadlineRenews(t *testing.T) {
	e := newTrio(t)
	c := e.idleCaller(e.followers()[0])
	beat, grace := e.leader.Beat(), e.leader.core.prep.sessions.grace
	e.passUntil(func() bool { return e.leader.timeLeft(c.welcome.Session)+grace < beat })
	c.startSync()
	e.leader.clock = e.leader.clock.Add(beat)
	e.deliver()
	if e.leader.metrics.expired.Load() > 0 {
		t.Error("the session expires with its report in the leader's mail")
	}
}

func TestResendOfAnotherOperationGetsNoResult(t *testing.T) {
	c := newRig(t, nil).native()
	c.do(create("/a", wire.Persistent))
	c.resume().expect(wire.ErrResultLost, remove("/a"))
}

func TestClientThatReadsNothingIsNotKeptAlive(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	c.do(set("/", make([]byte, 100<<10)))
	c.stopReading()
	c.send(times(200, get("/"))...)
	g.pass(g.opts.MinSessionTimeout + time.Second)
	if g.metrics.expired.Load() != 1 {
		t.Error("its unanswered requests hold its session, and its locks, for ever")
	}
}

func TestClosedSessionLeavesNoRoute(t *testing.T) {
	g := newRig(t, nil)
	g.native().do(closeSession)
	if routes := g.core.final.routes.bySession; len(routes) > 0 {
		t.Errorf("the routes are %v", routes)
	}
}
