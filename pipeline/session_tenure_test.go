package pipeline

import (
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/wire"
)

// breakLink loses what is in flight, and gives a follower a new link to its leader.
func (e *trio) breakLink(g *rig) {
	g.settle()
	e.inFlight = nil
	g.LinkUp(e.leader.opts.Zab.ID)
	e.leader.LinkUp(g.opts.Zab.ID)
	g.stepWorker(Core)
	e.leader.stepWorker(Core)
	g.settle()
}

func TestHelloAndWriteThatAreLostWithTheirLinkAreSentAgain(t *testing.T) {
	e := newTrio(t)
	g := e.followers()[0]
	writer, newcomer := e.idleCaller(g), g.native()
	writer.send(create("/a", wire.Persistent))
	e.breakLink(g)
	e.deliver()
	if !writer.hasOutput() || !newcomer.hasOutput() {
		t.Errorf("the write is answered: %v; the hello: %v", writer.hasOutput(), newcomer.hasOutput())
	}
}

func TestServerWithoutALeaderAnswersNothingAndSendsItsClientsAway(t *testing.T) {
	e := newTrio(t)
	g := e.followers()[0]
	g.opts.ReadOnlyAfter = 0
	c := e.idleCaller(g)
	var outcomes []bool
	g.core.commit.awaitSync(func(confirmed bool) { outcomes = append(outcomes, confirmed) })
	e.breakLink(g)
	if !slices.Equal(outcomes, []bool{false}) {
		t.Errorf("a sync that was waiting is told %v", outcomes)
	}
	c.send(get("/"))
	g.pass(g.opts.MinSessionTimeout / 2)
	if c.hasOutput() || !c.ended() {
		t.Errorf("the client is answered: %v; it is closed: %v", c.hasOutput(), c.ended())
	}
}

func TestDeposedLeaderForwardsItsWrites(t *testing.T) {
	e := newTrio(t)
	e.leader.core.node.Resign(e.followers()[0].opts.Zab.ID, true)
	e.passUntil(func() bool { return e.leader.View().Mode == "follower" })
	e.expect(wire.OK, create("/a", wire.Persistent))
}

func TestOwnWaitingWritesEndWithTheTenure(t *testing.T) {
	g := newRig(t, nil)
	id := g.native().welcome.Session
	g.core.intake.add(message{from: g.opts.Zab.ID, records: forwardedCreate(id, 1, "/a")})
	g.core.node.Resign(g.opts.Zab.ID, true)
	g.pass(time.Second)
	g.native().expect(wire.ErrNoNode, get("/a"))
}

func TestSyncWaitsForItsOwnTicketAndItsZxid(t *testing.T) {
	c := &newRig(t, nil).core.commit
	answered := 0
	count := func(bool) { answered++ }
	c.awaitSync(count)
	c.requestSync()
	c.awaitSync(count)
	c.takeWork(testStart, &zab.Work{Syncs: []zab.Confirmed{{Ticket: c.ticket, Zxid: 5}}})
	for want, applied := range []int64{4, 5} {
		c.completeSyncs(applied)
		if answered != want {
			t.Errorf("at zxid %d, %d syncs are answered", applied, answered)
		}
	}
}

func TestLinearizableReadAsksTheLeader(t *testing.T) {
	e := newTrio(t)
	g := e.followers()[0]
	c := e.idleCaller(g)
	request := get("/")
	request.Flags = wire.FlagLinearizable
	c.send(request)
	g.settle()
	if c.hasOutput() {
		t.Fatal("the follower answers by itself")
	}
	e.deliver()
	e.expectLease(c)
}

func TestLeaderThatIsDeposedBetweenStepsPreparesNothing(t *testing.T) {
	g := newRig(t, nil)
	id := g.native().welcome.Session
	node := g.core.node
	last := node.Log().Last()
	g.forward(2, forwardedCreate(id, 1, "/a"))
	node.Resign(g.opts.Zab.ID, true)
	node.Flush()
	g.stepWorker(Core)
	if got := node.Log().Last(); got != last {
		t.Errorf("as a %v it logs %#x", node.Role(), got)
	}
}

func TestNothingGatheredForOneLeaderIsLeftForTheNext(t *testing.T) {
	e := newTrio(t)
	g := e.followers()[0]
	g.core.forwarder.writes = forwardedCreate(5, 1, "/a")
	g.core.commit.confirmed.Push(zab.Confirmed{Zxid: 9 << 32})
	g.LinkDown(e.leader.opts.Zab.ID)
	g.core.followTerm()
	if len(g.core.forwarder.writes) > 0 || g.core.commit.confirmed.Len() > 0 {
		t.Errorf("it keeps %+v and %+v", g.core.forwarder, g.core.commit.confirmed.Items())
	}
}
