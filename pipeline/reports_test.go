package pipeline

import (
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/wire"
)

func TestLeaderThatDiffersFromAllHaltsNobody(t *testing.T) {
	e := newTrio(t)
	e.diverge(e.followers()...)
	e.passFor(time.Second)
	for _, g := range e.followers() {
		if g.core.node.Halted() {
			t.Error("a follower is halted, though no quorum has the leader's state")
		}
	}
	if e.leader.Status().DigestMismatches == 0 {
		t.Error("there is no alarm")
	}
}

func TestFollowerThatDiffersFromAQuorumHaltsAndKeepsItsFiles(t *testing.T) {
	e := newTrio(t)
	g := e.followers()[0]
	e.write(15)
	e.diverge(g)
	e.passUntil(g.core.node.Halted)

	before, _ := snapshot.List(g.fs, "/data")
	g.opts.MinFreeDisk = 1 << 50
	e.passFor(2 * minRetryWait)
	if after, _ := snapshot.List(g.fs, "/data"); len(after) == 0 || after[0] != before[0] {
		t.Errorf("on a short disk the snapshots %v have become %v", before, after)
	}
}

// expect sends a request through the leader.
func (e *trio) expect(want wire.Code, request wire.Request) {
	e.leader.Helper()
	c := e.leader.dial(wire.Hello{Protocol: wire.Native})
	e.pass()
	c.read()
	c.send(request)
	e.pass()
	c.checkLast(c.replies(), want, request)
}

func TestWritesAreRefusedOnceTheQuorumNeedsAFullDisk(t *testing.T) {
	const minFreeDisk = 1 << 20
	e := newTrio(t)
	full, other := e.followers()[0], e.followers()[1]
	setRoom := func(g *rig, bytes int64) {
		g.opts.MinFreeDisk = minFreeDisk
		g.fs.SetFreeBytes(bytes)
		e.passFor(time.Second)
	}
	grow := create("/n", wire.PersistentSequential)
	overwrite := set("/", make([]byte, 1000))

	setRoom(full, minFreeDisk/8)
	e.expect(wire.OK, overwrite)
	e.expect(wire.OK, grow)

	setRoom(other, minFreeDisk*3/4)
	e.expect(wire.OK, overwrite)
	e.expect(wire.ErrNoSpace, grow)

	setRoom(other, minFreeDisk/8)
	e.expect(wire.ErrNoSpace, overwrite)

	setRoom(other, 1<<30)
	e.expect(wire.OK, grow)

	e.cutOff = other
	e.passFor(2 * time.Second)
	e.expect(wire.ErrNoSpace, grow)
	e.expect(wire.ErrNoSpace, overwrite)
}

func TestReportOfAZxidThatTheLeaderDoesNotRecallRaisesNoAlarm(t *testing.T) {
	g := newRig(t, nil)
	report := forward.Report{Zxid: 9 << 32, Digest: 1}
	g.forward(2, report.Encode())
	if r := g.core.reported[2]; r.differsAt != 0 || r.agreesAt != 0 {
		t.Errorf("it concludes %+v", r)
	}
}

func TestFollowerThatIsLostNoLongerVouchesForTheLeader(t *testing.T) {
	e := newTrio(t)
	e.passFor(time.Second)
	c := e.leader.core
	for _, g := range e.followers() {
		if !c.quorumAgreesAt(c.state.Zxid) {
			t.Fatal("no quorum agrees")
		}
		c.takeForward(zab.Forward{From: g.opts.Zab.ID, Lost: true})
	}
	if c.quorumAgreesAt(c.state.Zxid) {
		t.Error("a follower could be halted on the word of servers that have gone")
	}
}

func TestReportToAServerThatDoesNotYetServeIsIgnored(t *testing.T) {
	g := newRig(t, nil)
	g.blocked[LogWriter] = true
	g.restart()
	g.forward(2, new(forward.Report).Encode())
	g.core.takeForward(zab.Forward{From: 3, Lost: true})
	if len(g.core.reported) > 0 {
		t.Errorf("it keeps %+v", g.core.reported)
	}
}
