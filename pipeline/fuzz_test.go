package pipeline

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/testkit/fuzztest"
	"github.com/paddock/paddock/wire"
)

// fuzzStories are short runs of requests that between them reach every kind of transaction.
func fuzzStories() [][]wire.Request {
	on := func(op wire.Op, path string) wire.Request {
		return wire.Request{Op: op, Path: []byte(path), Version: wire.AnyVersion}
	}
	const quota = "/zookeeper/quota/a"
	return [][]wire.Request{
		{create("/a", wire.Persistent), create("/a/b", wire.EphemeralSequential), set("/a", []byte("x")), get("/a"), on(wire.OpGetEphemerals, "/"), {Op: wire.OpCloseSession}},
		{create("/c", wire.Container), create("/c/d", wire.Ephemeral), on(wire.OpDelete, "/c/d"), {Op: wire.OpCreate, Path: []byte("/t"), Mode: wire.PersistentTTL, TTL: 1}, on(wire.OpSync, "/")},
		{
			{Op: wire.OpMulti, Ops: []wire.Request{create("/m", wire.Persistent), create("/m/e", wire.Ephemeral), on(wire.OpCheck, "/m"), set("/m", nil), on(wire.OpDelete, "/m/e")}},
			{Op: wire.OpMultiRead, Ops: []wire.Request{get("/m"), on(wire.OpGetChildren, "/m")}},
		},
		{
			{Op: wire.OpAuth, Scheme: []byte("digest"), Data: []byte("u:p")}, create("/a", wire.Persistent),
			{Op: wire.OpSetACL, Path: []byte("/a"), ACL: wire.EncodeACL([]wire.ACL{{Perms: wire.PermAll, Scheme: "auth"}})}, on(wire.OpGetACL, "/a"),
		},
		{
			create(quota, wire.Persistent), {Op: wire.OpCreate, Path: []byte(quota + "/zookeeper_limits"), Data: []byte("countHardLimit=1")},
			create(quota+"/zookeeper_stats", wire.Persistent), create("/a", wire.Persistent), create("/a/b", wire.Persistent),
		},
		{
			{Op: wire.OpAddWatch, Path: []byte("/"), WatchKind: wire.WatchRecursive}, {Op: wire.OpSetWatches, Watches: []wire.Watch{{Kind: wire.WatchExists, Path: []byte("/a")}}},
			create("/a", wire.Persistent), {Op: wire.OpRemoveWatches, Path: []byte("/"), WatchKind: wire.WatchAny},
		},
		{streamFrom(0), create("/a", wire.Persistent), create("/a/e", wire.Ephemeral), on(wire.OpTreePage, "/"), on(wire.OpDeleteTree, "/a")},
	}
}

func inZooKeeper(r wire.Request) bool {
	return r.Op.InZooKeeper() && !slices.ContainsFunc(r.Ops, func(r wire.Request) bool { return !r.Op.InZooKeeper() })
}

// Without snapshots, a restart replays the whole log.
func newFuzzRig(t testing.TB, snapshots bool) *rig {
	g := newRig(t, func(o *Options) {
		o.Store.SegmentBytes, o.EnforceQuota, o.SweepInterval = 4096, true, time.Second
		if snapshots {
			o.SnapshotTxns = 7
		}
	})
	t.Cleanup(func() { // a panic leaves the lock held, and would show only as a hang in Close
		g.mu.TryLock()
		g.mu.Unlock()
	})
	return g
}

func (g *rig) checkRestart() {
	g.settle()
	before := g.Status().Digest
	if g.restart(); g.Status().Digest != before {
		g.Error("the state differs after a restart")
	}
}

// FuzzRequests holds that no bytes from a client leave a log that cannot be replayed.
func FuzzRequests(f *testing.F) {
	for i, story := range fuzzStories() {
		for _, protocol := range []wire.Protocol{wire.ZooKeeper, wire.Native} {
			if c := (caller{encoder: wire.RequestEncoder{Protocol: protocol}}); protocol == wire.Native || inZooKeeper(story[0]) {
				f.Add(protocol == wire.Native, i%2 == 1, c.encode(story...))
			}
		}
	}
	f.Fuzz(func(t *testing.T, native, snapshots bool, input []byte) {
		fuzztest.LimitAllocation(t, len(input))
		g := newFuzzRig(t, snapshots)
		var hello wire.Hello
		if native {
			hello.Protocol = wire.Native
		}
		c := g.connect(hello)
		c.conn.Receive(input)
		c.read()
		g.checkRestart()
	})
}

// FuzzHistories holds the same for three sessions whose requests meet in prep,
// between reconnects, expiries, sweeps and restarts. A step of the script is a
// byte that picks a session and an event, and then a request in the native encoding.
func FuzzHistories(f *testing.F) {
	const (
		pipelined = iota
		answered
		stall
		resume
		wait
		restart
		events
		sessions = 3
		maxSteps = 64
	)
	for i, story := range fuzzStories() {
		var script []byte
		for j, r := range slices.Concat(story, story) {
			step := (i+j)%sessions*events + []int{answered, stall, pipelined, answered, wait, resume, restart}[j%7]
			script = binread.AppendBytes(append(script, byte(step)), wire.AppendRequestBody(nil, &r))
		}
		f.Add(i%2 == 1, script)
	}
	f.Fuzz(func(t *testing.T, snapshots bool, script []byte) {
		g := newFuzzRig(t, snapshots)
		callers := [sessions]*caller{g.native(), g.native(), g.connect(wire.Hello{})}
		reconnect := func(i int) {
			old := callers[i]
			if callers[i] = old.resume(); callers[i].welcome.Session == 0 {
				callers[i] = g.connect(wire.Hello{Protocol: old.encoder.Protocol})
			}
			callers[i].lastID = old.lastID
		}
		for in, n := binread.New(script), 0; in.Len() > 0 && n < maxSteps; n++ {
			step := int(in.Byte())
			who, event := step/events%sessions, step%events
			var r wire.Request
			wire.DecodeRequestBody(in.Bytes(), &r)
			if c := callers[who]; r.Refusal == wire.OK && !c.ended && (c.encoder.Protocol == wire.Native || inZooKeeper(r)) {
				c.send(r)
			}
			if event != pipelined {
				g.stalledDisk = event == stall
				callers[who].read()
			}
			switch event {
			case resume:
				reconnect(who)
			case wait:
				g.pass(3 * time.Second)
			case restart:
				g.checkRestart()
				for i := range callers {
					reconnect(i)
				}
			}
		}
		g.stalledDisk = false
		g.checkRestart()
	})
}

// FuzzForwarded gives the leader a message as if from a follower.
func FuzzForwarded(f *testing.F) {
	deliver := func(t testing.TB, message []byte) (*rig, uint64) {
		g := newFuzzRig(t, false)
		session := g.native().welcome.Session
		g.restart() // the session stays, and its connection is no longer here
		g.takeForwarded(2, message)
		g.checkRestart()
		return g, uint64(session)
	}
	_, session := deliver(f, nil)
	for n, story := range fuzzStories() {
		message := append(binary.LittleEndian.AppendUint64([]byte{writesRecord}, session), 1, 0, 0)
		for i, r := range story {
			message = binread.AppendBytes(append(message, byte(i+1), byte(2*i+2)), wire.AppendRequestBody(nil, &r))
		}
		message = append(message, 0)
		if f.Add(message); n == 0 {
			g, _ := deliver(f, message)
			g.native().expect(wire.OK, get("/a")) // the seeds do reach prep
		}
	}
	for _, timeout := range []int64{4000, -4000, 1 << 31} { // the log keeps 32 bits of it
		f.Add(append(binary.AppendVarint(append([]byte{helloRecord}, make([]byte, 32)...), timeout), 0))
	}
	f.Add(binary.LittleEndian.AppendUint64(append([]byte{reportRecord}, make([]byte, 10)...), session))
	f.Fuzz(func(t *testing.T, message []byte) {
		fuzztest.LimitAllocation(t, len(message))
		deliver(t, message)
	})
}
