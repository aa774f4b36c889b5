package pipeline

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

func (c *caller) wasRefused() bool { return c.welcome.Session == 0 && c.ended() }

func TestUnfitHelloIsRefused(t *testing.T) {
	g := newRig(t, nil)
	owner := g.native()
	id, password := owner.welcome.Session, owner.welcome.Password[:]
	for name, hello := range map[string]wire.Hello{
		"a later zxid":     {LastZxid: 9 << 32},
		"a wrong password": {Session: id, Password: make([]byte, len(password))},
		"a short password": {Session: id, Password: password[:3]},
		"a long password":  {Session: id, Password: slices.Concat(password, password)},
	} {
		if !g.dial(hello).wasRefused() {
			t.Errorf("a hello with %s is accepted", name)
		}
	}
	owner.do(ping)
}

func TestSessionsAndTheirTimeoutsAreBounded(t *testing.T) {
	g := newRig(t, func(o *Options) { o.MaxSessions = 1 })
	c := g.connect(wire.Hello{Protocol: wire.Native, Timeout: 100_000})
	if c.welcome.Timeout != 40_000 || !g.native().wasRefused() {
		t.Errorf("the timeout is %d, with %d sessions", c.welcome.Timeout, g.Status().Sessions)
	}
	c.do(closeSession)
	if g.native().wasRefused() {
		t.Error("a closed session keeps its place")
	}
}

func TestNewSessionDoesNotTakeTheIDOfAnImportedOne(t *testing.T) {
	g := newRig(t, nil)
	table := &g.core.prep.sessions
	imported := table.open(g.state.Zxid+1, txn.Secret{})
	table.extend(g.clock, imported)
	if !g.native().wasRefused() || g.native().wasRefused() {
		t.Error("it is not the hello at that zxid, alone, that is refused")
	}
}

func TestWritesGoOnAfterAnAttachAndAfterAnElection(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	id := c.welcome.Session
	c.do(create("/first", wire.Persistent))
	g.restart()
	g.forward(2, forwardedCreate(id, 2, "/second"))
	g.native().do(get("/second"))

	// Without exactly-once, request ids start again on each connection.
	c = g.dial(wire.Hello{Protocol: wire.Native, Session: id, Password: c.welcome.Password[:]})
	c.do(create("/third", wire.Persistent), get("/third"))
}

func TestClosingSessionTakesNoWriteAndNoConnection(t *testing.T) {
	const ephemerals = 50
	g := newRig(t, func(o *Options) { o.BatchBytes = 20 })
	c := g.native()
	id := c.welcome.Session
	g.restart()
	g.blocked[LogWriter] = true
	before := g.state.Zxid
	creates := times(ephemerals, create("/e", wire.EphemeralSequential))
	g.forward(2, forwardedWrites(id, 1, append(creates, closeSession, create("/late", wire.Persistent))...))
	g.pass(time.Second)
	if proposed := g.core.node.Log().Last() - before; proposed != ephemerals+1 || g.core.prep.closes.jobs.Len() != 1 {
		t.Fatalf("%d transactions are proposed, want the creates and a first round of the close", proposed)
	}
	again := c.resume()
	g.blocked[LogWriter] = false
	again.welcome, _, _ = wire.DecodeWelcome(again.read())
	if !again.wasRefused() {
		t.Error("the session attaches while it closes")
	}
	if names := g.native().do(on(wire.OpGetChildren, "/"))[0].Names; len(names) != 1 {
		t.Errorf("the root has the children %q", names)
	}
}

func TestExpiriesStayInTheWindow(t *testing.T) {
	const sessions = 100
	g := newRig(t, func(o *Options) { o.UncommittedBytes = 200 })
	hello := forward.Hello{Timeout: time.Second}
	g.forward(2, bytes.Repeat(hello.Append(nil), sessions))
	g.settle()
	g.restart() // which gives them one deadline
	g.passUntilExpiry()
	if expired := g.metrics.expired.Load(); expired > sessions/2 {
		t.Errorf("one step expires %d sessions", expired)
	}
}

func TestClosedSessionIsNotAdoptedAgain(t *testing.T) {
	g := newRig(t, nil)
	id := g.native().welcome.Session
	for _, isAdopting := range []bool{true, false} {
		table := newSessionTable(g.state.State, g.core.prep.sessions.clock, 0, nil)
		if !isAdopting {
			table.keepUp(g.clock)
		}
		s := table.get(g.clock, id)
		table.markClosing(s)
		table.remove(s)
		if table.get(g.clock, id) != nil {
			t.Errorf("it lives again, since its close is not yet applied; adopting: %v", isAdopting)
		}
	}
}

func TestAttachLogsTheTimeThatALeaseStillHas(t *testing.T) {
	g := newRig(t, nil)
	first := g.connect(wire.Hello{Protocol: wire.Native, Timeout: 30_000})
	first.resume()
	if logged := g.state.Session(first.welcome.Session).Timeout; logged != 30_000 {
		t.Errorf("a later leader would give it %d ms", logged)
	}
	table := &g.core.prep.sessions
	if logged := table.timeoutToLog(g.clock.Add(time.Microsecond), table.byID[first.welcome.Session]); logged != 30_000 {
		t.Errorf("the time is rounded down, to %d ms", logged)
	}
}

// timeLeft is how long the leader g will keep a session that shows no more life.
func (g *rig) timeLeft(id int64) time.Duration {
	table := &g.core.prep.sessions
	return table.byID[id].deadline.Sub(table.clock.at(g.clock)) - table.grace
}

func TestForwardedLifeRenewsASession(t *testing.T) {
	g := newRig(t, nil)
	id := g.native().welcome.Session
	g.restart()
	report := forward.Report{Alive: []int64{id}}
	for name, message := range map[string][]byte{"write": forwardedCreate(id, 1, "/a"), "report": report.Encode()} {
		g.pass(time.Second)
		g.forward(2, message)
		g.settle()
		if left := g.timeLeft(id); left != g.opts.MinSessionTimeout {
			t.Errorf("a %s leaves it %v", name, left)
		}
	}
}

// idleCaller returns a client of g whose session has run down for a second.
func (e *trio) idleCaller(g *rig) *caller {
	c := g.native()
	e.deliver()
	c.welcome, _, _ = wire.DecodeWelcome(c.read())
	e.passFor(time.Second)
	return c
}

func (c *caller) startSync() {
	c.send(on(wire.OpSync, "/"))
	c.g.settle()
}

func (e *trio) expectLease(c *caller) {
	c.g.Helper()
	replies := len(c.arrived())
	if left := e.leader.timeLeft(c.welcome.Session); replies != 1 || left != c.g.opts.MinSessionTimeout {
		c.g.Errorf("the sync has %d replies, and leaves its session %v", replies, left)
	}
}

// A lease counts from the sending of a sync, so the renewal cannot wait for the next beat's report.
func TestSyncRenewsItsSessionBeforeItIsAnswered(t *testing.T) {
	e := newTrio(t)
	for _, g := range e.all {
		first, second := e.idleCaller(g), e.idleCaller(g)
		first.startSync()
		second.startSync()
		e.deliver()
		e.expectLease(first)
		e.expectLease(second)
	}
}

func TestSyncThatIsLostWithItsLinkIsAskedAgain(t *testing.T) {
	e := newTrio(t)
	g := e.followers()[0]
	c := e.idleCaller(g)
	c.startSync()
	e.breakLink(g)
	if c.hasOutput() {
		t.Fatal("it is answered with no leader")
	}
	e.deliver()
	e.expectLease(c)
}

func TestOnlyASoundReportOfAPresentFollowerCanStopTheClock(t *testing.T) {
	g := newRig(t, nil)
	clock := &g.core.prep.sessions.clock
	report := new(forward.Report).Encode()
	g.forward(2, report[:1])
	g.forward(3, report)
	g.forward(4, report)
	g.core.takeForward(zab.Forward{From: 4, Lost: true})
	if len(clock.reporters) != 1 || clock.reporters[0].server != 3 {
		t.Errorf("the clock waits for %+v", clock.reporters)
	}
}

func TestWritesOfAnEarlierSpellAreDropped(t *testing.T) {
	g := newRig(t, nil)
	id := g.native().welcome.Session
	g.blocked[LogWriter] = true
	g.restart()
	g.core.takeSubmission(&session.Submission{Records: forwardedCreate(id, 1, "/a"), Alive: []int64{id}})
	if f := g.core.forwarder; len(f.writes)+len(f.alive) > 0 {
		t.Errorf("with no leader, it gathers %+v", f)
	}
	g.blocked[LogWriter] = false
	g.settle()
	g.core.takeSubmission(&session.Submission{Tenure: g.core.serving.Tenure - 1, Records: forwardedCreate(id, 1, "/a")})
	g.forward(2, forwardedCreate(id, 1, "/a"))
	g.core.takeForward(zab.Forward{From: 2, Lost: true})
	g.native().expect(wire.ErrNoNode, get("/a"))
}

func TestReadOnlySessionIsOnlyForANewClientThatAsks(t *testing.T) {
	g := newTrioWithOneBehind(t).behind
	for name, hello := range map[string]wire.Hello{
		"does not ask":     {},
		"has a session":    {ReadOnly: true, Session: 5},
		"has a later zxid": {ReadOnly: true, LastZxid: 9 << 32},
	} {
		hello.Protocol = wire.Native
		if !g.connect(hello).wasRefused() {
			t.Errorf("a client that %s gets one", name)
		}
	}
}

func TestRoutesServeOnlyTheirOwnGeneration(t *testing.T) {
	var rs routes
	rs.clear()
	rs.add(5, 2, 0)
	own := txn.Txn{Session: 5, Generation: 2, Seq: 1}
	for _, other := range []txn.Txn{{Session: 5, Generation: 1, Seq: 1}, {Session: 5, Generation: 2}} {
		if rs.ofWrite(&other) != nil {
			t.Errorf("%+v answers the connection", other)
		}
	}
	rs.hold(&session.Held{
		Runs:  []session.HeldRun{{Session: 5, Generation: 1, Reads: 1}},
		Reads: make([]session.HeldRead, 1),
	})
	if rs.ofWrite(&own).held.Len() > 0 {
		t.Error("an earlier connection's read is held for this one")
	}
	rs.remove(5)
	if rs.ofWrite(&own) != nil {
		t.Error("a route outlives its removal")
	}
}

func TestHelloIsExpectedOnceAndInOneTenure(t *testing.T) {
	var rs routes
	rs.clear()
	rs.expectHellos(0, []uint64{1, 2})
	rs.takeHello(1)
	if _, isHere := rs.takeHello(1); isHere {
		t.Error("a hello that was sent twice is greeted twice")
	}
	rs.forgetHellos()
	if _, isHere := rs.takeHello(2); isHere {
		t.Error("a hello that will never be answered is kept")
	}
}

func TestHeldReadsKeepTheirOwnRequestsAndIdentities(t *testing.T) {
	var rs routes
	rs.clear()
	rs.add(5, 1, 0)
	who := make(acl.Identities, 1)
	rs.hold(&session.Held{
		Runs: []session.HeldRun{
			{Session: 4, Generation: 1, Reads: 1, Bytes: 1}, // which has left
			{Session: 5, Generation: 1, Reads: 1, Bytes: 1, Who: who},
		},
		Reads:    []session.HeldRead{{Ordinal: 1}, {Ordinal: 2}},
		Requests: []byte("ab"),
	})
	r := rs.bySession[5]
	if r.held.First().Ordinal != 2 || string(r.requests.Items()) != "b" || len(r.caller.Who) != 1 {
		t.Errorf("the route is %+v", r)
	}
}
