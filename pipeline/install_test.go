package pipeline

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/wire"
)

// trio is three replicas, of which one has fallen so far behind that it needs a snapshot.
type trio struct {
	all            []*rig
	leader, behind *rig
	inFlight       []letter
	cutOff         *rig
	// onLastPiece may change the last piece of a snapshot on its way.
	onLastPiece func(piece []byte)
}

type letter struct {
	from, to uint64
	message  []byte
}

type trioNetwork struct {
	fakeNetwork
	trio *trio
	id   uint64
}

func (n *trioNetwork) Send(e zab.Envelope) {
	n.trio.inFlight = append(n.trio.inFlight, letter{n.id, e.To, slices.Concat(e.Head, e.Body)})
}

func newTrio(t *testing.T) *trio {
	e := &trio{}
	listed := member.Set{Members: []member.Member{{ID: 1, Host: "a"}, {ID: 2, Host: "b"}, {ID: 3, Host: "c"}}}
	for _, m := range listed.Members {
		e.all = append(e.all, newRig(t, func(o *Options) {
			o.Zab.ID = m.ID
			o.Zab.Listed = listed
			o.Store.Listed = listed
			o.Store.RetainSnapshots = 1
			o.Store.SegmentBytes = 4096
			o.SnapshotTxns = 10
			o.ReadOnlyAfter = time.Second
			o.Network = &trioNetwork{trio: e, id: m.ID}
		}))
	}
	for _, g := range e.all {
		e.linkUp(g)
	}
	e.passUntil(func() bool { return e.inMode("leader") != nil && e.inMode("") == nil })
	e.leader = e.inMode("leader")
	e.behind = e.inMode("follower")
	e.write(15)
	e.cutOff = e.behind
	e.passUntil(func() bool { return e.behind.View().Mode == "read-only" })
	e.write(50)
	return e
}

func (e *trio) linkUp(g *rig) {
	for _, other := range e.all {
		if other != g {
			g.LinkUp(other.opts.Zab.ID)
		}
	}
}

func (e *trio) inMode(mode string) *rig {
	for _, g := range e.all {
		if g.View().Mode == mode {
			return g
		}
	}
	return nil
}

func (e *trio) write(count int) {
	c := e.leader.dial(wire.Hello{Protocol: wire.Native})
	e.pass()
	for range count {
		request := create("/n", wire.PersistentSequential)
		request.Data = make([]byte, 1000)
		c.send(request)
		e.pass()
	}
}

// pass moves the clocks by a beat, and delivers messages until there are none.
func (e *trio) pass() {
	for _, g := range e.all {
		g.pass(g.Beat())
	}
	for ; len(e.inFlight) > 0; e.inFlight = e.inFlight[1:] {
		l := e.inFlight[0]
		to := e.all[l.to-1]
		if to == e.cutOff || e.all[l.from-1] == e.cutOff {
			continue
		}
		var m zab.Message
		if m.Decode(l.message) == nil && m.Kind == zab.KindSnapshot && m.Last && e.onLastPiece != nil {
			e.onLastPiece(m.Body)
		}
		to.Deliver(l.from, [][]byte{l.message})
		to.stepWorker(Core)
		to.settle()
	}
}

func (e *trio) passUntil(done func() bool) {
	for beats := 0; !done(); beats++ {
		if beats == 200 {
			e.all[0].Fatal("the ensemble does not get there")
		}
		e.pass()
	}
}

// stallInLoad lets the snapshot through, and stops just before the follower would load it.
func (e *trio) stallInLoad(damage bool) {
	e.cutOff = nil
	e.onLastPiece = func(piece []byte) {
		e.behind.blocked[LogWriter] = true
		if damage {
			piece[len(piece)/2] ^= 1
		}
	}
	e.passUntil(func() bool { return e.behind.blocked[LogWriter] })
	e.onLastPiece = nil
}

func (e *trio) awaitAgreement() {
	e.cutOff = nil
	e.passUntil(func() bool {
		return e.behind.View().Mode == "follower" && e.behind.Status().Digest == e.leader.Status().Digest
	})
}

func TestStateIsFreedAndNotServedWhileASnapshotLoads(t *testing.T) {
	e := newTrio(t)
	g := e.behind
	readOnly := wire.Hello{Protocol: wire.Native, ReadOnly: true}
	reader := g.connect(readOnly)
	reader.expect(wire.OK, get("/n0000000001"))
	e.stallInLoad(false)
	backup := g.Snapshot()
	g.pass(3 * time.Second)
	if nodes := g.Status().Nodes; nodes > 4 {
		t.Errorf("%d nodes are held beside those that will load", nodes)
	}
	if !reader.ended() || g.connect(readOnly).welcome.Session != 0 || len(backup) > 0 {
		t.Error("the empty state is served")
	}

	g.blocked[LogWriter] = false
	e.awaitAgreement()
	if result := <-backup; result.Err != nil || result.Info.Zxid == 0 {
		t.Errorf("the snapshot that waited is %+v", result)
	}
}

func TestOwnStateComesBackAfterABadSnapshot(t *testing.T) {
	e := newTrio(t)
	g := e.behind
	before := g.Status()
	e.stallInLoad(true)
	e.cutOff = g
	g.blocked[LogWriter] = false
	g.settle()
	if !strings.Contains(g.log.String(), "does not load") {
		t.Fatal("the snapshot has loaded")
	}
	if after := g.Status(); after.Zxid != before.Zxid || after.Digest != before.Digest || after.Last != before.Last {
		t.Errorf("the state at %#x has become one at %#x", before.Zxid, after.Zxid)
	}
	e.awaitAgreement()
}

func TestOwnStateSurvivesADeathWhileASnapshotLoads(t *testing.T) {
	e := newTrio(t)
	g := e.behind
	before := g.Status()
	e.stallInLoad(false)
	g.blocked[LogWriter] = false
	g.restart()
	if after := g.Status(); after.Last != before.Last || after.Nodes < before.Nodes-1 {
		t.Errorf("%d nodes at %#x have become %d at %#x", before.Nodes, before.Last, after.Nodes, after.Last)
	}
	e.linkUp(g)
	e.awaitAgreement()
}
