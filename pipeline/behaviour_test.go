package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/wire"
)

func TestNothingShowsBeforeTheFsync(t *testing.T) {
	g := newRig(t, nil)
	writer, rival, reader := g.native(), g.native(), g.native()
	g.blocked[LogWriter] = true
	writer.send(create("/a", wire.Persistent))
	rival.send(create("/a", wire.Persistent))
	reader.expect(wire.ErrNoNode, get("/a")) // and it does not wait for the others
	if early := append(writer.replies(), rival.replies()...); len(early) > 0 {
		t.Fatalf("answered before the fsync: %+v", early)
	}
	g.blocked[LogWriter] = false
	first, second := writer.replies()[0].Err, rival.replies()[0].Err
	if first != wire.OK || second != wire.ErrNodeExists {
		t.Errorf("got %v and %v", first, second)
	}
}

func TestMixedPipelineTakesOneFsync(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	before := g.Status().Stages[proposeStage].Count
	var requests []wire.Request
	for i := range 100 {
		requests = append(requests, set("/", []byte{byte(i)}), wire.Request{Op: wire.OpSync}, get("/"))
	}
	c.send(requests...)
	replies := c.replies()
	for i := range 100 {
		if data := replies[3*i+2].Data; data[0] != byte(i) {
			t.Fatalf("read %d saw write %d", i, data[0])
		}
	}
	if fsyncs := g.Status().Stages[proposeStage].Count - before; fsyncs != 1 {
		t.Errorf("%d fsyncs", fsyncs)
	}
}

func TestSessionExpiresOnlyAfterItsTimeoutOfSilence(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	c.expect(wire.OK, create("/mine", wire.Ephemeral))
	for range 5 {
		g.pass(3900 * time.Millisecond)
		c.expect(wire.OK, ping)
	}
	g.pass(4500 * time.Millisecond)
	c.read()
	if !c.ended() || c.resume().welcome.Session != 0 {
		t.Error("the session lives on")
	}
	g.native().expect(wire.ErrNoNode, get("/mine"))
}

func TestClientThatWaitsForTheDiskIsNotExpired(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	g.blocked[LogWriter] = true
	c.send(create("/slow", wire.Ephemeral))
	g.pass(20 * time.Second)
	g.blocked[LogWriter] = false
	c.expect(wire.OK, get("/slow"))
}

func TestSlowHandshakeDoesNotUseUpTheTimeout(t *testing.T) {
	for _, stall := range []time.Duration{4200 * time.Millisecond, 8 * time.Second} {
		g := newRig(t, nil)
		g.blocked[LogWriter] = true
		c := g.native()
		g.pass(stall)
		g.blocked[LogWriter] = false
		c.read()
		g.pass(g.opts.MinSessionTimeout)
		if g.Status().Sessions != 1 {
			t.Errorf("after a stall of %v, the session expired early", stall)
		}
		g.pass(time.Second)
		if g.Status().Sessions != 0 {
			t.Errorf("after a stall of %v, the session outlives its timeout", stall)
		}
	}
}

func TestCloseOfVeryManyEphemeralsTakesBoundedSteps(t *testing.T) {
	g := newRig(t, func(o *Options) { o.BatchBytes = 1024 })
	c := g.native()
	before := c.do(times(2000, create("/e", wire.EphemeralSequential))...)[1999].Zxid
	closed := c.expect(wire.OK, closeSession)
	if s := g.Status(); closed.Zxid-before < 5 || s.Ephemerals != 0 || s.Sessions != 0 {
		t.Errorf("%d transactions left %d ephemerals and %d sessions", closed.Zxid-before, s.Ephemerals, s.Sessions)
	}
}

func TestResendGetsTheOriginalResultsAfterARestart(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	requests := []wire.Request{
		create("/n", wire.PersistentSequential), get("/"),
		create("/missing/child", wire.Persistent), get("/"),
	}
	c.send(requests...)
	first := c.replies()
	g.restart()
	again := c.resume()
	again.send(requests...)
	second := again.replies()
	if string(second[0].Path) != "/n0000000000" || second[0].Zxid != first[0].Zxid ||
		second[1].Err != wire.ErrReadOvertaken || second[2].Err != wire.ErrNoNode || second[3].Err != wire.OK {
		t.Errorf("got %+v", second)
	}
	again.expect(wire.ErrNoNode, get("/n0000000001"))
}

func TestSlowStreamCatchesUpFromTheLogWithNoGap(t *testing.T) {
	g := newRig(t, nil)
	writer, slow := g.native(), g.native()
	slow.expect(wire.OK, streamFrom(-1))
	slow.stopReading()
	for range 100 {
		writer.expect(wire.OK, set("/", make([]byte, 100_000)))
	}
	if buffered := g.Status().BufferedBytes; buffered > 2<<20 {
		t.Errorf("%d bytes are buffered for a client that does not read", buffered)
	}
	var versions, want []int32
	for _, event := range slow.replies() {
		for _, entry := range event.Entries {
			versions = append(versions, entry.Stat.Version)
		}
	}
	for v := range int32(100) {
		want = append(want, v+1)
	}
	if !slices.Equal(versions, want) {
		t.Errorf("the stream showed the versions %v", versions)
	}
}

func TestStreamBehindTheHistoryIsTold(t *testing.T) {
	g := newRig(t, func(o *Options) {
		o.SnapshotTxns = 10
		o.Store.SegmentBytes = 2048
	})
	c := g.native()
	start := c.expect(wire.OK, set("/", nil)).Zxid
	for range 100 {
		c.expect(wire.OK, set("/", make([]byte, 500)))
	}
	c.expect(wire.ErrHistoryLost, streamFrom(start))
}

func TestGrowthIsRefusedNearAFullDiskOrTheMemoryLimit(t *testing.T) {
	for name, run := range map[string]func(*rig){
		"minFreeDisk": func(g *rig) { g.fs.SetFreeBytes(10) },
		"memoryLimit": func(g *rig) { g.opts.MemoryLimit = 50_000 },
	} {
		g := newRig(t, func(o *Options) { o.MinFreeDisk = 1000 })
		c := g.native()
		c.expect(wire.OK, create("/big", wire.Persistent))
		c.expect(wire.OK, set("/big", make([]byte, 100_000)))
		run(g)
		g.pass(time.Second)
		c.expect(wire.ErrNoSpace, create("/more", wire.Persistent))
		c.expect(wire.ErrNoSpace, set("/big", make([]byte, 100_001)))
		c.expect(wire.OK, get("/big"))
		c.expect(wire.OK, remove("/big"))
		g.fs.SetFreeBytes(1 << 30)
		g.pass(time.Second)
		c.expect(wire.OK, create("/more", wire.Persistent))
		if !g.logged(name) {
			t.Errorf("the log does not name %s", name)
		}
	}
}

func TestLimitsAreRefusedAndTheConnectionLives(t *testing.T) {
	const maxPathDepth, maxStreamsPerConn = 4096, 1024
	g := newRig(t, func(o *Options) {
		o.MaxWatches = 3
		o.MaxSessions = 1
	})
	c := g.native()
	if g.native().welcome.Session != 0 || !g.logged("maxSessions") {
		t.Error("a session past the limit was not refused by name")
	}
	watch := func(i int) wire.Request { return addWatch(fmt.Sprint("/w", i), wire.WatchPersistent) }
	for _, i := range []int{1, 2, 3, 3} {
		c.expect(wire.OK, watch(i))
	}
	c.expect(wire.ErrLimitReached, watch(4))
	c.expect(wire.ErrTooLarge, set("/", make([]byte, 1<<20)))

	c.expect(wire.OK, set("/", make([]byte, 1_000_000)))
	c.expect(wire.OK, wire.Request{Op: wire.OpMultiRead, Ops: times(30, get("/"))})
	c.expect(wire.ErrTooLarge, wire.Request{Op: wire.OpMultiRead, Ops: times(68, get("/"))})

	for depth := 1; depth <= maxPathDepth; depth += 256 {
		var multi []wire.Request
		for i := range 256 {
			multi = append(multi, create(strings.Repeat("/d", depth+i), wire.Persistent))
		}
		c.do(multi...)
	}
	c.expect(wire.OK, get(strings.Repeat("/d", maxPathDepth)))
	c.expect(wire.ErrBadArguments, create(strings.Repeat("/d", maxPathDepth+1), wire.Persistent))
	limited := on(wire.OpDeleteTree, "/d")
	limited.Limit = maxPathDepth - 1
	c.expect(wire.ErrLimitReached, limited)

	for id := range uint32(maxStreamsPerConn) {
		c.expect(wire.OK, openStream(id, "/s", -1))
	}
	c.expect(wire.ErrLimitReached, openStream(maxStreamsPerConn, "/s", -1))
}

func TestDeleteTreeSeesWritesStillInFlight(t *testing.T) {
	c := newRig(t, nil).native()
	c.expect(wire.OK, create("/t", wire.Persistent))
	c.expect(wire.OK, create("/t/gone", wire.Persistent))
	c.send(create("/t/new", wire.Persistent), create("/t/new/leaf", wire.Ephemeral), create("/tail", wire.Persistent),
		remove("/t/gone"))
	if reply := c.expect(wire.OK, on(wire.OpDeleteTree, "/t")); reply.Count != 3 {
		t.Errorf("%d nodes were deleted", reply.Count)
	}
	c.expect(wire.OK, get("/tail"))
}

func TestDigestMismatchIsAnAlarm(t *testing.T) {
	g := newRig(t, nil)
	zxid := g.native().expect(wire.OK, set("/", nil)).Zxid
	report := forward.Report{Zxid: zxid, Digest: g.Status().Digest}
	g.forward(2, report.Encode())
	if g.Status().DigestMismatches != 0 {
		t.Fatal("equal digests raised the alarm")
	}
	report.Digest++
	g.forward(2, report.Encode())
	if g.Status().DigestMismatches != 1 || !g.logged("level=ERROR") {
		t.Error("different digests raised no alarm")
	}
}

func TestClosedConnectionsGiveBackAllTheyHeld(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	watched := get("/")
	watched.Flags = wire.FlagWatch
	c.stopReading()
	c.send(set("/", make([]byte, 500_000)), streamFrom(-1), watched, get("/"), get("/"))
	g.settle()
	c.write(c.encode(set("/", make([]byte, 500_000)))[:400_000])
	g.settle()
	if s := g.Status(); s.BufferedBytes < 500_000 || s.Watches != 1 || s.Streams != 1 {
		t.Fatalf("it holds only %d bytes, %d watches and %d streams", s.BufferedBytes, s.Watches, s.Streams)
	}
	c.disconnect()
	g.pass(g.Beat())
	if s := g.Status(); s.BufferedBytes != 0 || s.Watches != 0 || s.Streams != 0 || s.Connections != 0 {
		t.Errorf("left %d bytes, %d watches and %d streams", s.BufferedBytes, s.Watches, s.Streams)
	}
}

func TestTreePagesHideAllBelowAnUnreadableNode(t *testing.T) {
	c := newRig(t, nil).native()
	closed := create("/t/closed", wire.Persistent)
	closed.ACL = wire.EncodeACL([]wire.ACL{{Perms: wire.PermCreate, Scheme: "world", ID: "anyone"}})
	c.send(create("/t", wire.Persistent), closed)
	c.do(create("/t/closed/secret", wire.Persistent), create("/t/open", wire.Persistent))
	for cursor, want := range map[string]string{"": "/t /t/open", "/t/closed": "/t/open", "/t/closed/a": "/t/open"} {
		paths := changedPaths(c.do(wire.Request{Op: wire.OpTreePage, Path: []byte("/t"), Cursor: []byte(cursor)}))
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("after %q: got %s, want %s", cursor, got, want)
		}
	}
}

func TestHistoryOfANodeThatIsNowClosedStaysHidden(t *testing.T) {
	c := newRig(t, nil).native()
	c.send(create("/locked", wire.Persistent), create("/open", wire.Persistent))
	c.expect(wire.OK, restrict("/locked", 0, 1))
	c.send(streamFrom(0))
	if fmt.Sprint(changedPaths(c.replies())) != "[/open]" {
		t.Error("the stream does not show just the open node")
	}
}
