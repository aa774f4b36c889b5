package pipeline

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// stallTimeout is how long a client may leave its buffers unmoved while others need them.
const stallTimeout = time.Second

func TestBusyClientsGiveBackTheRoomOfAnEarlierBurst(t *testing.T) {
	g := newRig(t, func(o *Options) { o.BufferBytes = 4 << 20 })
	big := make([]byte, 1_000_000)
	var busy []*caller
	for range 3 {
		c := g.native()
		c.do(set("/", big), set("/", big))
		busy = append(busy, c)
		for _, c := range busy {
			c.expect(wire.OK, ping)
		}
		g.pass(g.Beat())
	}
	g.native().expect(wire.OK, get("/"))
	if buffered := g.Status().BufferedBytes; buffered != 0 {
		t.Errorf("%d bytes are still charged", buffered)
	}
}

func TestCostlyReadsWithSmallRepliesTakeTurns(t *testing.T) {
	c := newRig(t, nil).native()
	c.do(times(1000, create("/e", wire.EphemeralSequential))...) // the most that is not a wide listing
	c.send(times(30, on(wire.OpGetEphemerals, "/none"))...)
	if answered := len(c.arrived()); answered != 10 {
		t.Errorf("%d were answered under one hold of the lock", answered)
	}
	if rest := len(c.replies()); rest != 20 {
		t.Errorf("%d were answered later", rest)
	}
}

func TestReadsOfAValueThatAMultiGrowsAreSlowedNotClosed(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	grow := wire.Request{Op: wire.OpMulti, Ops: []wire.Request{set("/", make([]byte, 1_000_000))}}
	c.stopReading()
	c.send(slices.Concat(times(1, grow), times(140, get("/")), times(1, set("/", nil)))...)
	g.settle()
	if buffered := g.Status().BufferedBytes; c.ended() || buffered > 8<<20 {
		t.Errorf("closed: %v, with %d bytes buffered", c.ended(), buffered)
	}
}

func TestLongWatchedPathsAreBoundedPerServer(t *testing.T) {
	g := newRig(t, nil)
	watch := func(path string) wire.Request { return addWatch(path, wire.WatchPersistent) }
	for i, want := range []wire.Code{wire.OK, wire.OK, wire.ErrLimitReached} {
		g.native().expect(want, watch(fmt.Sprint("/", i, strings.Repeat("x", 100_000))))
	}
	g.native().expect(wire.OK, watch("/short"))
}

func TestSmallRequestsThatMakeLargeTransactionsStayInTheWindow(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	c.expect(wire.OK, wire.Request{Op: wire.OpCreate, Path: []byte("/a"), ACL: paddedACL(wire.PermAll, 60_000)})
	g.blocked[LogWriter] = true
	c.send(times(300, set("/a", nil))...)
	g.settle()
	if g.core.node.Log().UnappliedBytes() > g.opts.UncommittedBytes+100_000 {
		t.Errorf("%d bytes are proposed", g.core.node.Log().UnappliedBytes())
	}
	g.blocked[LogWriter] = false
	if replies := c.replies(); len(replies) != 300 {
		t.Errorf("%d replies", len(replies))
	}
}

func TestUnfinishedCloseIsResumedAfterARestart(t *testing.T) {
	g := newRig(t, func(o *Options) { o.BatchBytes = 1024 })
	c := g.native()
	c.do(times(3000, create("/e", wire.EphemeralSequential))...)
	c.send(closeSession)
	for _, w := range []Worker{Core, LogWriter, Core} {
		g.stepWorker(w)
	}
	if left := g.Status().Ephemerals; left == 0 || left == 3000 {
		t.Fatalf("%d ephemerals are left after the first step", left)
	}
	g.restart()
	if g.Status().Ephemerals != 0 || g.Status().Sessions != 0 {
		t.Error("the close was not finished")
	}
}

func TestLargeTransactionReachesManyStreamsInTurn(t *testing.T) {
	g := newRig(t, nil)
	c, writer := g.native(), g.native()
	for id := range uint32(300) {
		c.expect(wire.OK, openStream(id, "/", -1))
	}
	ops := times(4000, on(wire.OpCheck, "/"))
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
	g := newRig(t, func(o *Options) { o.BufferBytes = 900_000 })
	hog, patient := g.native(), g.native()
	hog.expect(wire.OK, set("/", make([]byte, 1_000_000)))
	for _, c := range []*caller{hog, patient} {
		c.stopReading()
		c.send(get("/"))
	}
	g.pass(stallTimeout)
	if hog.ended() || patient.socket.full {
		t.Fatal("the second read does not wait for the first")
	}
	g.pass(4 * g.Beat())
	if !hog.ended() {
		t.Error("the client that does not read keeps its buffer")
	}
	if len(patient.replies()) != 1 {
		t.Error("the other was closed before it could read its reply")
	}
}

func TestQueuedReadsCannotJamTheBudget(t *testing.T) {
	g := newRig(t, func(o *Options) { o.BufferBytes = 1 << 20 })
	hog, late := g.native(), g.native()
	hog.expect(wire.OK, set("/", make([]byte, 100_000)))
	hog.write(hog.encode(set("/", make([]byte, 1_040_000)))[:200_000])
	readers := g.natives(12)
	long := get("/" + strings.Repeat("x", 100_000))
	for _, c := range readers {
		c.send(wire.Request{Op: wire.OpMultiRead, Ops: []wire.Request{get("/"), long}})
	}
	late.expect(wire.OK, get("/")) // replies have a share that requests cannot take
	hog.disconnect()
	for i, c := range readers {
		if len(c.replies()) != 1 || c.ended() {
			t.Errorf("reader %d still waits, or was closed", i)
		}
	}
}

// plant creates a node behind the log's back, and sets its parent's count of creates.
func (g *rig) plant(path string, counter int32) {
	change := txn.Change{Op: wire.OpCreate, Path: []byte(path), Version: counter}
	g.state.Apply(&txn.Txn{Zxid: g.state.Zxid, Changes: []txn.Change{change}}, nil)
}

func TestSequenceCounterWarnsAndThenEnds(t *testing.T) {
	const counterWarning = math.MaxInt32 / 10 * 9
	// A rig for each count, since prep remembers a parent that it has written to.
	after := func(children int32) *caller {
		g := newRig(t, nil)
		g.plant("/earlier", children)
		return g.native()
	}
	next := create("/s", wire.PersistentSequential)
	c := after(counterWarning - 2)
	for _, want := range []bool{false, true} {
		c.expect(wire.OK, next)
		if warned := c.g.logged("sequence counter is near its end"); warned != want {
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

func TestReadsThatCannotWaitCloseAConnectionOnlyWhenBuffersAreOverdrawn(t *testing.T) {
	for _, c := range []struct {
		bufferMiB, reads int
		closed           bool
	}{{1, 20, false}, {1, 22, true}, {128, 22, false}} {
		g := newRig(t, func(o *Options) { o.BufferBytes = int64(c.bufferMiB) << 20 })
		reader, writer := g.native(), g.native()
		// The reads are admitted while the value is empty, and answered once it has grown.
		g.blocked[LogWriter] = true
		writer.send(set("/", make([]byte, 200_000)))
		g.settle()
		reads := times(c.reads, get("/"))
		reader.send(slices.Concat(times(1, create("/a", wire.Persistent)), reads, times(1, set("/a", nil)))...)
		g.settle()
		g.blocked[LogWriter] = false
		g.settle()
		if reader.ended() != c.closed {
			t.Errorf("%+v: closed: %v", c, reader.ended())
		} else if !c.closed && len(reader.replies()) != c.reads+2 {
			t.Errorf("%+v: replies are missing", c)
		}
	}
}

func TestFollowerThatForwardsTooMuchLosesItsLink(t *testing.T) {
	g := newRig(t, nil)
	message := make([]byte, 1<<20)
	message[0] = forward.KindWrites
	for range 256 {
		g.forward(2, message)
		g.forward(3, message)
	}
	if len(g.network.dropped) > 0 {
		t.Fatalf("dropped %v at the limit", g.network.dropped)
	}
	g.forward(2, message[:1])
	if held := g.core.intake.bytesFrom(2); !slices.Equal(g.network.dropped, []uint64{2}) || held > 256<<20 {
		t.Errorf("dropped %v, and holds %d bytes", g.network.dropped, held)
	}
}

func TestRecursiveDeleteMustFitOneTransaction(t *testing.T) {
	large := paddedACL(wire.PermAll, 60_000)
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
			for i := range c.children {
				g.plant(fmt.Sprintf("%s/%d", root, i), int32(i+1))
			}
			client.expect(wire.ErrLimitReached, on(wire.OpDeleteTree, string(root)))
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
	g := newRig(t, func(o *Options) {
		o.SweepPerMinute = 60_000
		o.UncommittedBytes = 1 << 20
	})
	c, parent := g.native(), "/"+strings.Repeat("x", 200_000)
	c.expect(wire.OK, create(parent, wire.Persistent))
	for i := range 40 {
		fleeting := create(fmt.Sprint(parent, "/", i), wire.PersistentTTL)
		fleeting.TTL = 1
		c.expect(wire.OK, fleeting)
	}
	c.expect(wire.OK, closeSession)
	g.pass(g.opts.SweepInterval - time.Second)
	g.blocked[LogWriter] = true
	g.pass(3 * time.Second)
	if held := g.core.node.Log().UnappliedBytes(); held == 0 || held > 1<<20+2*len(parent) {
		t.Errorf("%d bytes wait for the disk", held)
	}
	g.blocked[LogWriter] = false
	g.pass(5 * time.Second)
	g.native().expect(wire.OK, remove(parent))
}
