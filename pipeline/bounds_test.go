package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/wire"
)

func TestBusyClientsGiveBackTheRoomOfAnEarlierBurst(t *testing.T) {
	g := newRig(t, func(o *Options) { o.BufferBytes = 4 << 20 })
	big := make([]byte, 1_000_000)
	var busy []*caller
	for range 3 {
		c := g.native()
		c.send(set("/", big), set("/", big))
		c.replies()
		busy = append(busy, c)
		for _, c := range busy {
			c.expect(wire.OK, wire.Request{Op: wire.OpPing})
		}
		g.pass(g.Beat())
	}
	g.native().expect(wire.OK, get("/"))
}

func TestCostlyReadsWithSmallRepliesTakeTurns(t *testing.T) {
	c := newRig(t, nil).native()
	c.send(slices.Repeat([]wire.Request{create("/e", wire.EphemeralSequential)}, 4000)...)
	c.replies()
	c.send(slices.Repeat([]wire.Request{{Op: wire.OpGetEphemerals, Path: []byte("/none")}}, 30)...)
	if answered := c.conn.stats.sent; answered != 3 {
		t.Errorf("%d were answered under one hold of the lock", answered)
	}
	if replies := c.replies(); len(replies) != 30 {
		t.Errorf("%d were answered in the end", len(replies))
	}
}

func TestReadsOfAValueThatAMultiGrowsAreSlowedNotClosed(t *testing.T) {
	c := newRig(t, nil).native()
	grow := wire.Request{Op: wire.OpMulti, Ops: []wire.Request{set("/", make([]byte, 1_000_000))}}
	c.send(slices.Concat([]wire.Request{grow}, slices.Repeat([]wire.Request{get("/")}, 140), []wire.Request{set("/", nil)})...)
	c.g.settle()
	if buffered := c.g.Status().BufferedBytes; c.conn.Aborted() || buffered > 8<<20 {
		t.Errorf("aborted: %v, with %d bytes buffered", c.conn.Aborted(), buffered)
	}
}

func TestLongWatchedPathsAreBoundedPerServer(t *testing.T) {
	g := newRig(t, nil)
	watch := func(path string) wire.Request {
		return wire.Request{Op: wire.OpAddWatch, Path: []byte(path), WatchKind: wire.WatchPersistent}
	}
	for i, want := range []wire.Code{wire.OK, wire.OK, wire.ErrLimitReached} {
		g.native().expect(want, watch(fmt.Sprint("/", i, strings.Repeat("x", 100_000))))
	}
	g.native().expect(wire.OK, watch("/short"))
}

func TestSmallRequestsThatMakeLargeTransactionsStayInTheWindow(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	entries := []wire.ACL{{Perms: wire.PermAll, Scheme: "world", ID: "anyone"}, {Scheme: "digest", ID: strings.Repeat("u", 60_000) + ":x"}}
	c.expect(wire.OK, wire.Request{Op: wire.OpCreate, Path: []byte("/a"), ACL: wire.EncodeACL(entries)})
	g.stalledDisk = true
	c.send(slices.Repeat([]wire.Request{set("/a", nil)}, 300)...)
	if g.settle(); g.node.Log().UnappliedBytes() > g.opts.UncommittedBytes+100_000 {
		t.Errorf("%d bytes are proposed", g.node.Log().UnappliedBytes())
	}
	g.stalledDisk = false
	if replies := c.replies(); len(replies) != 300 {
		t.Errorf("%d replies", len(replies))
	}
}

func TestUnfinishedCloseIsResumedAfterARestart(t *testing.T) {
	g := newRig(t, func(o *Options) { o.BatchBytes = 1024 })
	c := g.native()
	c.send(slices.Repeat([]wire.Request{create("/e", wire.EphemeralSequential)}, 3000)...)
	c.replies()
	c.send(wire.Request{Op: wire.OpCloseSession})
	for _, w := range []Worker{Core, LogWriter, Core} {
		if _, err := g.Step(w); err != nil {
			t.Fatal(err)
		}
	}
	if left := g.Status().Ephemerals; left == 0 || left == 3000 {
		t.Fatalf("%d ephemerals are left after the first step", left)
	}
	if g.restart(); g.Status().Ephemerals != 0 || g.Status().Sessions != 0 {
		t.Error("the close was not finished")
	}
}

func TestLargeTransactionReachesManyStreamsInTurn(t *testing.T) {
	g := newRig(t, nil)
	c, writer := g.native(), g.native()
	for id := range uint32(300) {
		c.expect(wire.OK, wire.Request{Op: wire.OpOpenStream, Path: []byte("/"), Zxid: -1, Stream: id})
	}
	ops := slices.Repeat([]wire.Request{{Op: wire.OpCheck, Path: []byte("/"), Version: wire.AnyVersion}}, 4000)
	writer.expect(wire.OK, wire.Request{Op: wire.OpMulti, Ops: append(ops, set("/", nil))})
	changes := map[uint32]int{}
	for _, event := range c.replies() {
		changes[event.Stream] += len(event.Entries)
	}
	for id := range uint32(300) {
		if changes[id] != 1 {
			t.Fatalf("stream %d got %d changes", id, changes[id])
		}
	}
}

func TestClientThatWaitedForRoomIsNotTakenForStalled(t *testing.T) {
	g := newRig(t, func(o *Options) { o.BufferBytes = 1 << 20 })
	hog, patient := g.native(), g.native()
	hog.expect(wire.OK, set("/", make([]byte, 1_000_000)))
	g.pass(2 * g.Beat())
	hog.send(get("/"))
	patient.send(get("/"))
	for !hog.conn.Aborted() {
		g.pass(g.Beat())
	}
	patient.conn.Receive(nil)
	if g.pass(3 * g.Beat()); len(patient.replies()) != 1 {
		t.Error("it was closed before it could read its reply")
	}
}

func TestQueuedReadsCannotJamTheBudget(t *testing.T) {
	g := newRig(t, func(o *Options) { o.BufferBytes, o.MinSessionTimeout = 1<<20, 40*time.Second })
	hog, late := g.native(), g.native()
	hog.expect(wire.OK, set("/", make([]byte, 100_000)))
	hog.conn.Receive(hog.encode(set("/", make([]byte, 1_040_000)))[:200_000])
	for range 12 {
		g.native().send(wire.Request{Op: wire.OpMultiRead, Ops: []wire.Request{get("/"), get("/" + strings.Repeat("x", 100_000))}})
	}
	hog.conn.Close()
	late.send(get("/"))
	if len(late.replies()) > 0 {
		t.Fatal("the budget is not spent")
	}
	if g.pass(6 * time.Second); len(late.replies()) != 1 {
		t.Error("the read still waits")
	}
}
