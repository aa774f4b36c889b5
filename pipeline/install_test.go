package pipeline

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/wire"
)

// newTrioWithOneBehind returns a trio of which one has fallen so far behind that it needs a snapshot.
func newTrioWithOneBehind(t *testing.T) *trio {
	e := newTrio(t)
	e.behind = e.inMode("follower")
	e.write(15)
	e.cutOff = e.behind
	e.passUntil(func() bool { return e.behind.View().Mode == "read-only" })
	e.write(50)
	return e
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
	e := newTrioWithOneBehind(t)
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
	e := newTrioWithOneBehind(t)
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
	e := newTrioWithOneBehind(t)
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

func (g *rig) hasIncomingFile() bool {
	names, err := g.fs.List("/data")
	if err != nil {
		g.Fatal(err)
	}
	return slices.Contains(names, "incoming")
}

func TestSnapshotThatDoesNotFitIsRefusedUntilThereIsRoom(t *testing.T) {
	e := newTrioWithOneBehind(t)
	g := e.behind
	before := g.Status()
	g.fs.SetFreeBytes(10 << 10)
	e.cutOff = nil
	e.passFor(3 * time.Second)
	if !g.logged("no room for the leader's snapshot") || g.hasIncomingFile() || g.Status().Digest != before.Digest {
		t.Fatal("it has not refused the snapshot, and kept just its own state")
	}
	if transfers := e.leader.View().Counters.Snaps; transfers > 1 {
		t.Errorf("%d transfers have begun in 3 s", transfers)
	}
	g.fs.SetFreeBytes(1 << 30)
	e.awaitAgreement()
}

func TestAbandonedSnapshotIsRemovedOnceTheLogGoesOn(t *testing.T) {
	e := newTrio(t)
	g := e.inMode("follower")
	if _, err := g.logWriter.store.Receive(0, make([]byte, 1000), false); err != nil {
		t.Fatal(err)
	}
	e.write(1)
	if g.hasIncomingFile() {
		t.Error("its pieces still take room")
	}
}
