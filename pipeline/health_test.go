package pipeline

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/wire"
)

func withNotices(o *Options) { o.Zab.Known = member.NewestLevel }

func (g *rig) verdicts() health.Report { return health.Judge(g.Facts(), health.MaxLag) }

func (g *rig) expectVerdict(what string, got health.Verdict, state health.State, reason string) {
	g.Helper()
	if got.State != state || !strings.Contains(got.Reason, reason) || (got.Next == "") != (state == health.Healthy) {
		g.Errorf("server %d judges the %s %+v, want %s with %q", g.opts.Zab.ID, what, got, state, reason)
	}
}

// expectEnsemble checks that every member that is not cut off has the leader's verdict, and that it is this one.
func (e *trio) expectEnsemble(state health.State, format string, subject *rig) {
	e.leader.Helper()
	want := e.inMode("leader").verdicts().Ensemble
	e.leader.expectVerdict("ensemble", want, state, strings.ReplaceAll(format, "#", fmt.Sprint(subject.opts.Zab.ID)))
	for _, g := range e.all {
		if got := g.verdicts().Ensemble; g != e.cutOff && got != want {
			g.Errorf("server %d says %+v, but the leader %+v", g.opts.Zab.ID, got, want)
		}
	}
}

func TestAHungFsyncTakesALoneServerDownUntilItReturns(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	g.blocked[LogWriter] = true
	c.send(set("/", nil))
	g.pass(2 * time.Second)
	g.expectVerdict("server", g.verdicts().Server, health.Degraded, "is slow")
	g.pass(4 * time.Second)
	g.expectVerdict("server", g.verdicts().Server, health.Down, "has stalled")
	g.expectVerdict("ensemble", g.verdicts().Ensemble, health.Down, "has stalled")
	g.blocked[LogWriter] = false
	g.pass(time.Second)
	g.expectVerdict("server", g.verdicts().Server, health.Degraded, "is slow")
	g.pass(5 * time.Second)
	g.expectVerdict("server", g.verdicts().Server, health.Healthy, "")
}

func TestAStuckCoreOrLaneTakesAServerDown(t *testing.T) {
	g := newRig(t, nil)
	g.clock = g.clock.Add(6 * time.Second)
	g.expectVerdict("server", g.verdicts().Server, health.Down, "stopped making progress")
	g.pass(time.Second)
	g.expectVerdict("server", g.verdicts().Server, health.Healthy, "")
	for range 60 {
		g.clock = g.clock.Add(g.Beat())
		g.stepWorker(Core)
	}
	g.expectVerdict("server", g.verdicts().Server, health.Down, "stopped making progress")
}

func TestEveryMemberNamesTheOneWhoseDiskHangs(t *testing.T) {
	for _, role := range []string{"leader", "follower"} {
		e := newTrio(t, withNotices)
		e.passFor(time.Second)
		g := e.inMode(role)
		e.expectEnsemble(health.Healthy, "3 of 3", g)
		g.blocked[LogWriter] = true
		e.leader.dial(wire.Hello{Protocol: wire.Native})
		e.passFor(3 * time.Second)
		e.expectEnsemble(health.Degraded, "the disk of server # is slow", g)
		e.passFor(5 * time.Second)
		e.expectEnsemble(health.Degraded, "the disk of server # has stalled", g)
		g.expectVerdict("server", g.verdicts().Server, health.Down, "has stalled")
		g.blocked[LogWriter] = false
		e.passFor(8 * time.Second)
		e.expectEnsemble(health.Healthy, "3 of 3", g)
	}
}

func TestFollowersLearnRolesAndLagsFromTheLeader(t *testing.T) {
	e := newTrio(t, withNotices)
	slow, other := e.followers()[0], e.followers()[1]
	e.write(1)
	slow.blocked[LogWriter] = true
	e.write(2)
	e.passFor(lagBeats * e.leader.Beat())
	if m := other.Facts().Members[slow.opts.Zab.ID-1]; m.Role != health.Follower || m.Lag != 3 {
		t.Errorf("a follower that lacks a session and two creates is %+v", m)
	}
	slow.blocked[LogWriter] = false
	e.cutOff = slow
	e.passFor(8 * time.Second)
	e.expectEnsemble(health.Degraded, "server # is unreachable; losing one more voter", slow)
	other.expectVerdict("server", other.verdicts().Server, health.Healthy, "")
	slow.expectVerdict("ensemble", slow.verdicts().Ensemble, health.Down, "so 1 more must return")
	slow.expectVerdict("server", slow.verdicts().Server, health.Down, "only read-only clients")
}

func TestTheVerdictSaysWhetherAShortageRefusesWrites(t *testing.T) {
	e := newTrio(t, withNotices)
	disk, memory := e.followers()[0], e.followers()[1]
	disk.opts.MinFreeDisk = 1 << 20
	disk.fs.SetFreeBytes(3 << 18)
	e.passFor(time.Second)
	e.expect(wire.OK, create("/a", wire.Persistent))
	e.expectEnsemble(health.Degraded, "server # is short of disk, but", disk)
	e.leader.expectVerdict("server", e.leader.verdicts().Server, health.Healthy, "")

	memory.opts.MemoryLimit = 1
	e.passFor(time.Second)
	e.expect(wire.ErrNoSpace, create("/b", wire.Persistent))
	e.expectEnsemble(health.Degraded, "refused: server # is short of disk", disk)
	e.expectEnsemble(health.Degraded, "server # is short of memory", memory)
	for _, g := range e.all {
		g.expectVerdict("server", g.verdicts().Server, health.Degraded, "are refused")
	}
}

func TestAHaltedFollowerIsNamedWithItsRemedy(t *testing.T) {
	e := newTrio(t, withNotices)
	g := e.followers()[0]
	e.diverge(g)
	e.passUntil(g.core.node.Halted)
	e.passFor(time.Second)
	e.expectEnsemble(health.Degraded, "server # is not serving (leader", g)
	if v := g.verdicts().Server; v.Cause != health.Blocked {
		t.Errorf("got %+v", v)
	}
}

func TestMembersOfTheFirstReleaseAreJudgedWithoutNotices(t *testing.T) {
	e := newTrio(t, func(o *Options) {
		if o.Zab.ID != 1 {
			withNotices(o)
		}
	})
	old := e.all[0]
	e.passFor(time.Second)
	e.expectEnsemble(health.Healthy, "3 of 3", old)
	for p := range old.core.node.Neighbours() {
		if p.Notice != nil {
			t.Errorf("server %d sent it a message that it cannot read", p.ID)
		}
	}
	old.opts.MemoryLimit = 1
	e.passFor(time.Second)
	g := e.all[1]
	g.expectVerdict("ensemble", g.verdicts().Ensemble, health.Degraded, "server 1 is short of disk or memory")
}

func TestStagesOwnTimesAddUp(t *testing.T) {
	e := newTrio(t)
	c := e.leader.dial(wire.Hello{Protocol: wire.Native})
	e.pass()
	before := e.leader.Status()
	for _, g := range e.all {
		g.blocked[LogWriter] = true
	}
	c.send(set("/", nil))
	e.leader.settle()
	e.deliver()
	for _, release := range [][]*rig{{e.leader}, e.followers()} {
		e.passFor(300 * time.Millisecond)
		for _, g := range release {
			g.blocked[LogWriter] = false
			g.settle()
		}
		e.deliver()
	}
	after := e.leader.Status()
	for i, want := range []float64{0, 0.3, 0.3, 0} {
		if got := after.Stages[i].Own.ItemSeconds - before.Stages[i].Own.ItemSeconds; math.Abs(got-want) > 1e-6 {
			t.Errorf("%s took %v s, want %v", after.Stages[i].Name, got, want)
		}
	}
	if latency := after.TotalLatency - before.TotalLatency; latency != 600*time.Millisecond {
		t.Errorf("the write took %v", latency)
	}
}

func TestReadsAreTimedBySample(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	g.blocked[LogWriter] = true
	c.send(set("/", nil), get("/"))
	g.pass(time.Second)
	g.blocked[LogWriter] = false
	g.settle()
	c.replies()
	c.do(times(1270, get("/"))...)
	if got := g.Status().SampledReads; got.Count != 11 || got.Max != time.Second || got.Min != 0 {
		t.Errorf("one read behind a slow write and 1,270 others give %+v", got)
	}
}

func TestElectionsAndResumedSessionsAreCounted(t *testing.T) {
	e := newTrio(t)
	g := e.followers()[0]
	for _, through := range []*rig{g, e.leader} {
		through.dial(wire.Hello{Protocol: wire.Native, Session: 77, Password: make([]byte, wire.PasswordBytes)})
		e.pass()
	}
	if own, checked := g.Status().Resumptions, e.leader.Status().Revalidations; own != 1 || checked != 1 {
		t.Errorf("the follower counts %d, and the leader %d", own, checked)
	}
	before := g.Status().Elections
	e.cutOff = g
	e.passFor(3 * time.Second)
	e.cutOff = nil
	e.passUntil(func() bool { return g.View().Mode == "follower" })
	if after := g.Status().Elections; after.Count != before.Count+1 || after.Max < time.Second || after.Max > 3*time.Second {
		t.Errorf("about two seconds without a leader turn %+v into %+v", before, after)
	}
}

func TestNamespacesAreListedOverManyHoldsUpToALimit(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	for i := range maxNamespaces + 10 {
		mirror := fmt.Sprintf("/zookeeper/quota/n%04d", i)
		limits := create(mirror+"/zookeeper_limits", wire.Persistent)
		limits.Data = fmt.Append(nil, "count=", i)
		c.do(create(mirror, wire.Persistent), limits)
	}
	all := g.Namespaces()
	if len(all) != maxNamespaces {
		t.Fatalf("%d are listed", len(all))
	}
	for i, n := range all {
		if n.Name != fmt.Sprintf("n%04d", i) || n.CountLimit != int64(i) {
			t.Fatalf("number %d is %+v", i, n)
		}
	}
}
