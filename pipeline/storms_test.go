package pipeline

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/wire"
)

// These tests shrink the bounds, so that a small load is a storm. They count work and rounds, and time nothing.

const (
	stormStepBytes = 16 << 10
	// writeRounds take a write through the Core, the log, the Core again and its lane.
	writeRounds = 2
)

func newStormRig(t *testing.T, adjust func(*Options)) *rig {
	return newRig(t, func(o *Options) {
		o.Lanes = 2
		o.LaneBounds.StepBytes = stormStepBytes
		if adjust != nil {
			adjust(o)
		}
	})
}

func (g *rig) checkNobodyWasClosed() {
	g.Helper()
	if slices.ContainsFunc(g.callers, func(c *caller) bool { return c.socket.closed }) || g.Status().Dropped > 0 {
		g.Errorf("a client was closed:\n%s", &g.log)
	}
}

func notifiedPaths(replies []wire.Reply) (paths []string) {
	for _, reply := range replies {
		if reply.Op == wire.OpNotification {
			paths = append(paths, string(reply.Path))
		}
	}
	return paths
}

func TestStormOfNotificationsGoesInBoundedSteps(t *testing.T) {
	const watchers, ephemerals = 30, 2000
	g := newStormRig(t, func(o *Options) {
		o.BufferBytes = 64 << 10
		o.LaneBounds.FloorBytes = 256
	})
	owner, bystander := g.native(), g.native()
	var want []string
	for _, created := range owner.do(times(ephemerals, create("/e", wire.EphemeralSequential))...) {
		want = append(want, string(created.Path))
	}
	all := g.natives(watchers)
	for _, c := range all {
		c.expect(wire.OK, addWatch("/", wire.WatchRecursive))
	}
	notified := func() int { return int(g.Status().Notifications) }
	most := g.largestChange(notified)

	owner.send(closeSession)
	g.runUntil("the storm has begun", func() bool { return notified() > 0 })
	bystander.expectSoon(0, get("/"))
	bystander.expectSoon(writeRounds, set("/", nil))
	if notified() > watchers*ephemerals/10 {
		t.Errorf("the bystander was answered only after %d notifications", notified())
	}
	for i, c := range all {
		got := notifiedPaths(c.replies())
		slices.Sort(got[:min(len(got), ephemerals)])
		if !slices.Equal(got, append(want, "/")) {
			t.Fatalf("watcher %d got %d notifications, want %d", i, len(got), ephemerals+1)
		}
	}
	if limit := stormStepBytes / len(want[0]); *most > limit {
		t.Errorf("one step made %d notifications, want at most %d", *most, limit)
	}
	g.checkNobodyWasClosed()
}

func TestNewIdentityHearsOnlyOfWholeTransactionsAfterItsReply(t *testing.T) {
	login := wire.Request{Op: wire.OpAuth, Scheme: []byte("digest"), Data: []byte("u:p")}
	private := create("/e", wire.EphemeralSequential)
	private.ACL = wire.EncodeACL([]wire.ACL{{Perms: wire.PermAll, Scheme: "auth"}})
	g := newStormRig(t, func(o *Options) { o.Lanes = 1 })
	owner, early, late := g.native(), g.native(), g.native()
	owner.expect(wire.OK, login)
	owner.do(times(2000, private)...)
	early.expect(wire.OK, login)
	early.expect(wire.OK, addWatch("/", wire.WatchRecursive))
	late.expect(wire.OK, addWatch("/", wire.WatchRecursive))

	owner.send(closeSession)
	g.runUntil("the deletions are partly delivered", func() bool { return g.Status().Notifications > 0 })
	replies := late.do(login)
	if closed := early.replies()[0].Zxid; len(replies) != 1 || replies[0].Zxid < closed {
		t.Fatalf("it got %d messages, the first at %#x, for a transaction at %#x", len(replies), replies[0].Zxid, closed)
	}
	early.expect(wire.OK, private)
	if heard := notifiedPaths(late.replies()); len(heard) != 1 {
		t.Errorf("after its login it heard of %q", heard)
	}
}

func TestWatcherThatDoesNotReadIsClosedAndTheOthersGetEverything(t *testing.T) {
	const changes, limit = 100, 256 << 10
	g := newStormRig(t, func(o *Options) { o.BufferBytes = limit })
	writer, watchers := g.native(), g.natives(4)
	path := "/" + strings.Repeat("x", 10_000)
	writer.expect(wire.OK, create(path, wire.Persistent))
	for _, c := range watchers {
		c.expect(wire.OK, addWatch(path, wire.WatchPersistent))
	}
	deaf, prompt := watchers[0], watchers[1:]
	deaf.stopReading()
	var peak int64
	g.afterStep = func() { peak = max(peak, g.Status().BufferedBytes) }

	writer.send(times(changes, set(path, nil))...)
	g.pass(stallTimeout / 2)
	if deaf.ended() {
		t.Error("the watcher was given no time to read")
	}
	g.pass(stallTimeout)
	if !deaf.socket.closed || g.Status().Dropped != 1 || !g.logged("clientBufferLimit") {
		t.Fatalf("%d were dropped, the deaf one among them: %v", g.Status().Dropped, deaf.socket.closed)
	}
	for i, c := range prompt {
		if got := len(notifiedPaths(c.replies())); got != changes || c.ended() {
			t.Errorf("watcher %d got %d notifications; closed: %v", i, got, c.ended())
		}
	}
	if answered := len(writer.replies()); answered != changes {
		t.Errorf("%d writes were answered", answered)
	}
	if peak > limit+limit/2 {
		t.Errorf("the buffers held %d bytes", peak)
	}
}

func TestWatcherThatOnlyTricklesHoldsUpTheOthersForAWhile(t *testing.T) {
	const changes, pauseTimeout = 400, 2 * time.Second
	g := newRig(t, func(o *Options) { o.BufferBytes = 1 << 20 })
	writer, slow, prompt := g.native(), g.native(), g.native()
	path := "/" + strings.Repeat("x", 10_000)
	writer.expect(wire.OK, create(path, wire.Persistent))
	slow.expect(wire.OK, addWatch(path, wire.WatchPersistent))
	prompt.expect(wire.OK, addWatch(path, wire.WatchPersistent))
	trickle := func(d time.Duration) {
		for range d / (stallTimeout / 2) {
			slow.socket.room += g.opts.LaneBounds.FloorBytes // enough not to count as stalled
			g.pass(stallTimeout / 2)
		}
	}
	slow.stopReading()
	writer.send(times(changes, set(path, nil))...)
	trickle(pauseTimeout)
	if slow.ended() {
		t.Fatalf("the watcher was closed early:\n%s", &g.log)
	}
	trickle(stallTimeout)
	if !slow.ended() || !g.logged("far behind with its notifications") {
		t.Fatalf("the watcher still holds up the others:\n%s", &g.log)
	}
	if got := len(notifiedPaths(prompt.replies())); got != changes || prompt.ended() {
		t.Errorf("the prompt watcher got %d notifications; closed: %v", got, prompt.ended())
	}
}

func TestWatchesOfClientsThatLeftAreDroppedInBoundedSteps(t *testing.T) {
	const clients, each = 6, 1000
	g := newStormRig(t, nil)
	bystander, leavers := g.native(), g.natives(clients)
	var requests []wire.Request
	for i := range each {
		requests = append(requests, addWatch(fmt.Sprint("/w", i), wire.WatchPersistent))
	}
	for _, c := range leavers {
		c.do(requests...)
	}
	watches := func() int { return g.Status().Watches }
	most := g.largestChange(watches)
	for _, c := range leavers {
		c.disconnect()
	}
	bystander.expectSoon(0, get("/"))
	bystander.expectSoon(writeRounds, create("/w0", wire.Persistent))
	if watches() < clients*each/2 {
		t.Errorf("the bystander was answered only with %d watches left", watches())
	}
	g.settle()
	if watches() != 0 || *most > each/10 {
		t.Errorf("%d watches are left, and one step dropped %d", watches(), *most)
	}
	if sent := g.Status().Notifications; sent != 0 {
		t.Errorf("%d notifications went to clients that had left", sent)
	}
}

func TestManyLargeSetsWaitTheirTurn(t *testing.T) {
	const clients, size, limit = 60, 100_000, 1 << 20
	g := newStormRig(t, func(o *Options) {
		o.BufferBytes = limit
		o.UncommittedBytes = 512 << 10
	})
	bystander, writers := g.native(), g.natives(clients)
	var peak int64
	g.afterStep = func() { peak = max(peak, g.Status().BufferedBytes) }

	g.blocked[LogWriter] = true
	for _, c := range writers {
		c.send(set("/", make([]byte, size)))
	}
	g.pass(3 * stallTimeout)
	if g.Status().Pauses == 0 {
		t.Error("nobody had to wait")
	}
	bystander.expectSoon(0, get("/zookeeper"))
	g.blocked[LogWriter] = false
	written := bystander.expectSoon(4*writeRounds, set("/zookeeper", nil))

	ahead := 0
	for i, c := range writers {
		replies := c.replies()
		if len(replies) != 1 || replies[0].Err != wire.OK {
			t.Fatalf("writer %d got %+v", i, replies)
		}
		if replies[0].Zxid < written.Zxid {
			ahead++
		}
	}
	if ahead > clients/4 {
		t.Errorf("the bystander waited behind %d large writes", ahead)
	}
	if peak > 2*limit {
		t.Errorf("the buffers held %d bytes", peak)
	}
	g.checkNobodyWasClosed()
}

func TestLargeCloseGoesInRoundsWithOtherWritesBetween(t *testing.T) {
	const ephemerals = 10_000
	for name, end := range map[string]func(*caller){
		"closed":  func(c *caller) { c.send(closeSession) },
		"expired": func(c *caller) { c.g.passUntilExpiry() },
	} {
		t.Run(name, func(t *testing.T) {
			g := newStormRig(t, func(o *Options) { o.BatchBytes = 1024 })
			owner := g.native()
			bystander := g.connect(wire.Hello{Protocol: wire.Native, Timeout: 40_000})
			owner.do(times(ephemerals, create("/e", wire.EphemeralSequential))...)
			left := func() int { return g.Status().Ephemerals }
			most := g.largestChange(left)

			end(owner)
			writes := 0
			for ; left() > 0 && writes < ephemerals; writes++ {
				bystander.expectSoon(writeRounds+1, set("/", nil)) // the close's first part takes a step to apply
			}
			if limit := 16 * g.opts.BatchBytes / len("/e0000000000"); *most > limit {
				t.Errorf("one step deleted %d ephemerals, want at most %d", *most, limit)
			}
			if writes < 20 || left() > 0 {
				t.Errorf("%d writes got in between, and %d ephemerals are left", writes, left())
			}
		})
	}
}

func TestBlockedAuditLogStopsWritesButNotReadsOrBeats(t *testing.T) {
	const writes = 40
	var audit bytes.Buffer
	g := newStormRig(t, func(o *Options) {
		o.Audit = slog.New(slog.NewTextHandler(&audit, nil))
		o.UncommittedBytes = 512 << 10
	})
	writer, late, silent := g.native(), g.native(), g.native()
	reader := g.connect(wire.Hello{Protocol: wire.Native, Timeout: 40_000})
	g.blocked[Auditor] = true
	writer.send(times(writes, set("/", make([]byte, 100_000)))...)
	answered := len(writer.replies())
	if answered == 0 || answered > writes/2 {
		t.Fatalf("%d writes were answered", answered)
	}
	late.send(set("/", nil))

	g.pass(g.opts.MinSessionTimeout + time.Second)
	reader.expectSoon(0, get("/zookeeper"))
	reader.expect(wire.OK, on(wire.OpSync, "/"))
	if writer.hasOutput() || late.hasOutput() {
		t.Error("writes go on without the audit log")
	}
	if !silent.ended() || g.View().Mode != "standalone" {
		t.Errorf("the silent session expired: %v; the mode is %q", silent.ended(), g.View().Mode)
	}

	g.blocked[Auditor] = false
	answered += len(writer.replies()) + len(late.replies())
	if lines := strings.Count(audit.String(), "operation=setData"); answered != writes+1 || lines != answered {
		t.Errorf("%d writes were answered, and %d audited", answered, lines)
	}
}

func TestStalledStreamsCostAWriteNothing(t *testing.T) {
	const clients, each = 4, 500
	// With so small a step, even a glance at each stream would take many more of them.
	g := newStormRig(t, func(o *Options) { o.LaneBounds.StepBytes = 1024 })
	writer := g.native()
	writer.do(create("/hot", wire.Persistent), create("/other", wire.Persistent))
	cost := func(path string) int {
		before := g.laneSteps + g.steps[LogReader]
		writer.expect(wire.OK, set(path, nil))
		return g.laneSteps + g.steps[LogReader] - before
	}
	alone := cost("/other")

	for _, c := range g.natives(clients) {
		for id := range uint32(each) {
			c.expect(wire.OK, openStream(id, "/hot", -1))
		}
		c.stopReading()
	}
	writer.do(times(2, set("/hot", make([]byte, 300_000)))...)
	for _, path := range []string{"/other", "/hot"} {
		if got := cost(path); got != alone {
			t.Errorf("a write of %s took %d steps, and %d with no streams", path, got, alone)
		}
	}
	if streams := g.Status().Streams; streams != clients*each {
		t.Errorf("%d streams are left", streams)
	}
}

func TestResumingStreamsShareReadsOfTheLog(t *testing.T) {
	const changes = 20
	reads := func(clients, each int) int {
		g := newRig(t, func(o *Options) { o.Zab.WindowBytes = 64 << 10 }) // which also bounds one read
		writer := g.native()
		writer.expect(wire.OK, create("/quiet", wire.Persistent))
		var zxids []int64
		for range changes {
			zxids = append(zxids, writer.do(set("/", make([]byte, 40_000)), set("/quiet", nil))[0].Zxid)
		}
		all := g.natives(clients)
		for i, c := range all {
			for id := range each {
				c.send(openStream(uint32(id), "/quiet", zxids[(i+id)%changes]))
			}
		}
		for i, c := range all {
			got := map[uint32]int{}
			for _, event := range c.replies() {
				got[event.Stream] += len(event.Entries)
			}
			for id := range each {
				if want := changes - (i+id)%changes; got[uint32(id)] != want {
					t.Fatalf("client %d, stream %d: got %d changes, want %d", i, id, got[uint32(id)], want)
				}
			}
		}
		return g.steps[LogReader]
	}
	one, many := reads(1, 1), reads(20, 25)
	if one < changes/4 || many > 3*one {
		t.Errorf("one stream took %d reads of the log, and 500 took %d", one, many)
	}
}

func TestWideListingsTakeManyStepsAndAreExact(t *testing.T) {
	const nodes, namesPerHold = 1000, 20
	for _, op := range []wire.Op{wire.OpGetChildren, wire.OpGetEphemerals} {
		for seed := range uint64(5) {
			rng := rand.New(rand.NewPCG(seed, 0))
			g := newStormRig(t, func(o *Options) {
				o.Lanes = 1 + int(seed%2)
				o.LaneBounds.ListingNames = namesPerHold
				o.LaneBounds.StepBytes = 1024
			})
			lister, writer := g.native(), g.native()
			lister.expect(wire.OK, create("/p", wire.Persistent))
			want := map[string]bool{}
			for _, created := range lister.do(times(nodes, create("/p/", wire.EphemeralSequential))...) {
				want[string(created.Path)] = true
			}

			lister.send(on(op, "/p"))
			var changes []wire.Request
			for !lister.hasOutput() && len(changes) < nodes {
				path := fmt.Sprintf("/p/%010d", rng.IntN(nodes))
				changes = append(changes, remove(path), create(path+"x"[:rng.IntN(2)], wire.Ephemeral))
				writer.send(changes[len(changes)-2:]...)
				g.round()
			}
			if !lister.hasOutput() {
				t.Fatalf("%v, seed %d: the changes keep the listing from ending", op, seed)
			}
			listing := lister.replies()[0]
			before := 0
			for i, reply := range writer.replies() {
				if reply.Err == wire.OK && reply.Zxid <= listing.Zxid {
					want[string(changes[i].Path)] = changes[i].Op == wire.OpCreate && op == wire.OpGetChildren
					before++
				}
			}
			if before < nodes/namesPerHold {
				t.Errorf("%v, seed %d: only %d changes got in between its holds of the lock", op, seed, before)
			}
			maps.DeleteFunc(want, func(_ string, exists bool) bool { return !exists })
			var got []string
			for _, name := range listing.Names {
				got = append(got, "/p/"+strings.TrimPrefix(string(name), "/p/"))
			}
			if !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
				t.Errorf("%v, seed %d: the %d names are not the %d at its zxid", op, seed, len(got), len(want))
			}
		}
	}
}

func TestNewLeaderAdoptsAndExpiresSessionsInBoundedSteps(t *testing.T) {
	const sessions = 2*sessionsPerStep + 100
	g := newRig(t, func(o *Options) { o.MaxSessions = sessions })
	hello := forward.Hello{Timeout: 4 * time.Second}
	g.forward(2, bytes.Repeat(hello.Append(nil), sessions))
	g.settle()
	g.blocked[LogWriter] = true
	g.restart()
	adopted := func() int {
		if g.core.prep == nil {
			return 0
		}
		return len(g.core.prep.sessions.byID)
	}
	most := g.largestChange(adopted)

	g.blocked[LogWriter] = false
	g.settle()
	if adopted() != sessions || *most > sessionsPerStep {
		t.Fatalf("%d sessions were adopted, %d of them in one step", adopted(), *most)
	}
	g.pass(hello.Timeout + time.Second)
	if left := g.Status().Sessions; left != 0 || *most > sessionsPerStep {
		t.Errorf("%d sessions are left, and one step expired %d", left, *most)
	}
}
