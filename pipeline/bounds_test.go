package pipeline

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/znode/tree"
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

func TestSequenceCounterWarnsAndThenEnds(t *testing.T) {
	// A rig for each count, since prep remembers a parent that it has written to.
	after := func(children int32) *caller {
		g := newRig(t, nil)
		root := g.state.Tree.Find([]byte("/"))
		meta := g.state.Tree.Meta(root)
		meta.Counter = children
		g.state.Tree.SetMeta(root, &meta)
		return g.native()
	}
	next := create("/s", wire.PersistentSequential)
	c := after(counterWarning - 2)
	for _, want := range []bool{false, true} {
		c.expect(wire.OK, next)
		if warned := strings.Contains(c.g.log.String(), "sequence counter is near its end"); warned != want {
			t.Errorf("warned: %v, want %v", warned, want)
		}
	}

	c = after(math.MaxInt32 - 1)
	if last := c.expect(wire.OK, next); string(last.Path) != "/s2147483646" {
		t.Errorf("the last name is %s", last.Path)
	}
	c.expect(wire.ErrLimitReached, next)
	c.expect(wire.OK, create("/plain", wire.Persistent))
	c.expect(wire.ErrLimitReached, next) // the plain create has not wrapped the counter
}

func TestUnreadNotificationsCloseAConnection(t *testing.T) {
	g := newRig(t, nil)
	deaf, writer := g.native(), g.native()
	path := "/" + strings.Repeat("x", 100_000)
	writer.expect(wire.OK, create(path, wire.Persistent))
	deaf.expect(wire.OK, wire.Request{Op: wire.OpAddWatch, Path: []byte(path), WatchKind: wire.WatchPersistent})
	deaf.conn.sending = 128<<20 - 10*len(path) // as if its transport were stuck with the rest
	for sent := 1; sent <= 10; sent++ {
		writer.expect(wire.OK, set(path, nil))
		if aborted := deaf.conn.Aborted(); aborted != (sent == 10) {
			t.Fatalf("aborted after %d notifications: %v", sent, aborted)
		}
	}
}

func TestReadsThatCannotWaitCloseAConnectionOnlyWhenBuffersAreOverdrawn(t *testing.T) {
	for _, c := range []struct {
		bufferMiB, reads int
		aborted          bool
	}{{1, 20, false}, {1, 22, true}, {128, 22, false}} {
		g := newRig(t, func(o *Options) { o.BufferBytes = int64(c.bufferMiB) << 20 })
		reader, writer := g.native(), g.native()
		// The reads are admitted while the value is empty, and answered once it has grown.
		g.stalledDisk = true
		writer.send(set("/", make([]byte, 200_000)))
		g.settle()
		reads := slices.Repeat([]wire.Request{get("/")}, c.reads)
		reader.send(slices.Concat([]wire.Request{create("/a", wire.Persistent)}, reads, []wire.Request{set("/a", nil)})...)
		g.settle()
		g.stalledDisk = false
		if g.settle(); reader.conn.Aborted() != c.aborted {
			t.Errorf("%+v: aborted: %v", c, reader.conn.Aborted())
		} else if !c.aborted && len(reader.replies()) != c.reads+2 {
			t.Errorf("%+v: replies are missing", c)
		}
	}
}

type droppedPeers struct {
	noPeers
	ids []uint64
}

func (d *droppedPeers) Drop(id uint64) { d.ids = append(d.ids, id) }

func TestFollowerThatForwardsTooMuchLosesItsLink(t *testing.T) {
	var dropped droppedPeers
	g := newRig(t, func(o *Options) { o.Network = &dropped })
	message := make([]byte, 1<<20)
	message[0] = writesRecord
	for range 256 {
		g.takeForwarded(2, message)
		g.takeForwarded(3, message)
	}
	if len(dropped.ids) > 0 {
		t.Fatalf("dropped %v at the limit", dropped.ids)
	}
	g.takeForwarded(2, message[:1])
	if held := len(g.remote[2].messages); !slices.Equal(dropped.ids, []uint64{2}) || held > 256 {
		t.Errorf("dropped %v, and holds %d messages", dropped.ids, held)
	}
}

func TestRecursiveDeleteMustFitOneTransaction(t *testing.T) {
	large := wire.EncodeACL([]wire.ACL{
		{Perms: wire.PermAll, Scheme: "world", ID: "anyone"}, {Scheme: "digest", ID: strings.Repeat("u", 60_000) + ":x"},
	})
	for name, c := range map[string]struct {
		rootBytes, children int
		acl                 wire.ACLList
	}{
		"paths over the limit":       {rootBytes: 1<<19 + 1, children: 63},
		"paths just under the limit": {rootBytes: 1<<19 - 10, children: 63},
		"ACLs over the limit":        {rootBytes: 2, children: 600, acl: large},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, nil)
			root := []byte("/" + strings.Repeat("x", c.rootBytes-1))
			g.native().expect(wire.OK, wire.Request{Op: wire.OpCreate, Path: root, ACL: c.acl})
			g.restart() // so that prep takes the parent from the tree
			client, nodes := g.native(), g.state.Tree
			// Creating the children would put as many bytes through the log.
			parent, open := nodes.Find(root), nodes.ACL(nodes.Find([]byte("/")))
			for i := range c.children {
				nodes.Insert(parent, fmt.Append(nil, i), nil, open, tree.Meta{})
			}
			client.expect(wire.ErrLimitReached, wire.Request{Op: wire.OpDeleteTree, Path: root, Version: wire.AnyVersion})
			if left := nodes.NumChildren(nodes.Find(root)); left != c.children {
				t.Errorf("%d children are left", left)
			}
			client.expect(wire.OK, set(string(root)+"/9", nil))
		})
	}
}

func TestPathInAnErrorIsCut(t *testing.T) {
	c := newRig(t, nil).native()
	for _, length := range []int{1024, 1025} {
		path := "/" + strings.Repeat("x", length-1)
		if reply := c.expect(wire.ErrNoNode, set(path, nil)); string(reply.Path) != path[:1024] {
			t.Errorf("the error has %d of the path's %d bytes", len(reply.Path), length)
		}
	}
}

func TestTheSweepWaitsForASlowDisk(t *testing.T) {
	g := newRig(t, func(o *Options) { o.SweepPerMinute, o.UncommittedBytes = 60_000, 1<<20 })
	c, parent := g.native(), "/"+strings.Repeat("x", 200_000)
	c.expect(wire.OK, create(parent, wire.Persistent))
	for i := range 40 {
		c.expect(wire.OK, wire.Request{Op: wire.OpCreate, Path: fmt.Append(nil, parent, "/", i), Mode: wire.PersistentTTL, TTL: 1})
	}
	c.expect(wire.OK, wire.Request{Op: wire.OpCloseSession})
	g.pass(g.opts.SweepInterval - time.Second)
	g.stalledDisk = true
	g.pass(3 * time.Second)
	if held := g.node.Log().UnappliedBytes(); held == 0 || held > 1<<20+2*len(parent) {
		t.Errorf("%d bytes wait for the disk", held)
	}
	g.stalledDisk = false
	g.pass(5 * time.Second)
	g.native().expect(wire.OK, wire.Request{Op: wire.OpDelete, Path: []byte(parent), Version: wire.AnyVersion})
}
