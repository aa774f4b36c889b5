package pipeline

import (
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/wire"
)

// trio is three replicas that exchange messages.
type trio struct {
	all            []*rig
	leader, behind *rig
	inFlight       []letter
	cutOff         *rig
	// onLastPiece may change the last piece of a snapshot on its way.
	onLastPiece func(piece []byte)
	// The reports of these followers show another digest than their own, after a zxid.
	differing      []*rig
	differingAfter int64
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

func newTrio(t *testing.T, adjustments ...func(*Options)) *trio {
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
			for _, adjust := range adjustments {
				adjust(o)
			}
		}))
	}
	for _, g := range e.all {
		e.linkUp(g)
	}
	e.passUntil(func() bool { return e.inMode("leader") != nil && e.inMode("") == nil })
	e.leader = e.inMode("leader")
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
	e.deliver()
}

func (e *trio) deliver() {
	for ; len(e.inFlight) > 0; e.inFlight = e.inFlight[1:] {
		l := e.inFlight[0]
		to := e.all[l.to-1]
		if to == e.cutOff || e.all[l.from-1] == e.cutOff {
			continue
		}
		e.alter(l)
		to.Deliver(l.from, [][]byte{l.message})
		to.stepWorker(Core)
		to.settle()
	}
}

func (e *trio) alter(l letter) {
	var m zab.Message
	if err := m.Decode(l.message); err != nil {
		e.all[0].Fatal(err)
	}
	switch {
	case m.Kind == zab.KindSnapshot && m.Last && e.onLastPiece != nil:
		e.onLastPiece(m.Body)
	case m.Kind == zab.KindForward && forward.IsReport(m.Body) && slices.Contains(e.differing, e.all[l.from-1]):
		report, _ := forward.DecodeReport(m.Body)
		if report.Zxid > e.differingAfter {
			report.Digest++
		}
		copy(m.Body, report.Encode())
	}
}

// diverge makes followers differ from the leader, from a new write on.
func (e *trio) diverge(followers ...*rig) {
	e.differing = followers
	e.differingAfter = e.leader.Status().Zxid
	e.write(1)
}

func (e *trio) passFor(d time.Duration) {
	for range d / e.leader.Beat() {
		e.pass()
	}
}

func (e *trio) followers() []*rig {
	return slices.DeleteFunc(slices.Clone(e.all), func(g *rig) bool { return g == e.leader })
}

func (e *trio) passUntil(done func() bool) {
	for beats := 0; !done(); beats++ {
		if beats == 200 {
			e.all[0].Fatal("the ensemble does not get there")
		}
		e.pass()
	}
}
