package pipeline

import (
	"io"
	"log/slog"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/sasl"
	"github.com/paddock/paddock/internal/testkit/fuzztest"
	"github.com/paddock/paddock/wire"
)

// fuzzStories are short runs of requests that between them reach every kind of transaction.
func fuzzStories() [][]wire.Request {
	const quota = "/zookeeper/quota/a"
	owned := wire.EncodeACL([]wire.ACL{{Perms: wire.PermAll, Scheme: "auth"}})
	return [][]wire.Request{
		{
			create("/a", wire.Persistent), create("/a/b", wire.EphemeralSequential), set("/a", []byte("x")),
			get("/a"), on(wire.OpGetEphemerals, "/"), closeSession,
		},
		{
			create("/c", wire.Container), create("/c/d", wire.Ephemeral), remove("/c/d"),
			{Op: wire.OpCreate, Path: []byte("/t"), Mode: wire.PersistentTTL, TTL: 1}, on(wire.OpSync, "/"),
		},
		{
			{Op: wire.OpMulti, Ops: []wire.Request{
				create("/m", wire.Persistent), create("/m/e", wire.Ephemeral), on(wire.OpCheck, "/m"),
				set("/m", nil), remove("/m/e"),
			}},
			{Op: wire.OpMultiRead, Ops: []wire.Request{get("/m"), on(wire.OpGetChildren, "/m")}},
		},
		{
			{Op: wire.OpAuth, Scheme: []byte("digest"), Data: []byte("u:p")}, create("/a", wire.Persistent),
			{Op: wire.OpSetACL, Path: []byte("/a"), ACL: owned}, on(wire.OpGetACL, "/a"),
		},
		{
			create(quota, wire.Persistent),
			{Op: wire.OpCreate, Path: []byte(quota + "/zookeeper_limits"), Data: []byte("countHardLimit=1")},
			create(quota+"/zookeeper_stats", wire.Persistent),
			create("/a", wire.Persistent), create("/a/b", wire.Persistent),
		},
		{
			addWatch("/", wire.WatchRecursive),
			{Op: wire.OpSetWatches, Watches: []wire.Watch{{Kind: wire.WatchExists, Path: []byte("/a")}}},
			create("/a", wire.Persistent), {Op: wire.OpRemoveWatches, Path: []byte("/"), WatchKind: wire.WatchAny},
		},
		{
			streamFrom(0), create("/a", wire.Persistent), create("/a/e", wire.Ephemeral),
			on(wire.OpTreePage, "/"), on(wire.OpDeleteTree, "/a"),
		},
		{
			streamFrom(-1), create("/a", wire.Persistent), create("/a/b", wire.Persistent),
			{Op: wire.OpMulti, Ops: []wire.Request{
				{Op: wire.OpRaiseCounter, Path: []byte("/a"), Version: 9}, restrict("/a", wire.PermDelete, 1),
			}},
			set("/a/b", nil), remove("/a/b"), openStream(8, "/", 0),
		},
		{
			{Op: wire.OpSASL}, create("/a", wire.Persistent), {Op: wire.OpSASL, Data: []byte(`username="u"`)}, get("/a"),
		},
	}
}

var withAllFeatures = wire.Hello{Protocol: wire.Native, Features: wire.AllFeatures}

func inZooKeeper(r wire.Request) bool {
	return r.Op.InZooKeeper() && !slices.ContainsFunc(r.Ops, func(r wire.Request) bool { return !r.Op.InZooKeeper() })
}

// Without snapshots, a restart replays the whole log.
func newFuzzRig(t testing.TB, snapshots bool) *rig {
	return newRig(t, func(o *Options) {
		o.Lanes = 2
		o.Zab.Known = member.NewestLevel
		o.Audit = slog.New(slog.NewTextHandler(io.Discard, nil))
		o.ACL.SASL = true
		o.SASLUsers = sasl.Users{"u": "p"}
		o.AllowSASLFailure = true
		o.Store.SegmentBytes = 4096
		o.EnforceQuota = true
		o.SweepInterval = time.Second
		if snapshots {
			o.SnapshotTxns = 7
		}
	})
}

func (g *rig) checkRestart() {
	g.settle()
	before := g.Status().Digest
	g.restart()
	if g.Status().Digest != before {
		g.Error("the state differs after a restart")
	}
}

// FuzzRequests holds that no bytes from a client leave a log that cannot be replayed.
func FuzzRequests(f *testing.F) {
	for i, story := range fuzzStories() {
		for _, protocol := range []wire.Protocol{wire.ZooKeeper, wire.Native} {
			c := caller{encoder: wire.RequestEncoder{Protocol: protocol}}
			if protocol == wire.Native || inZooKeeper(story[0]) {
				f.Add(protocol == wire.Native, i%2 == 1, c.encode(story...))
			}
		}
	}
	if level := newFuzzRig(f, false).View().Members.Level; level != member.NewestLevel {
		f.Fatalf("at level %d the newest operations are refused", level)
	}
	f.Fuzz(func(t *testing.T, native, snapshots bool, input []byte) {
		fuzztest.LimitAllocation(t, len(input))
		g := newFuzzRig(t, snapshots)
		var hello wire.Hello
		if native {
			hello = withAllFeatures
		}
		c := g.connect(hello)
		c.write(input)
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
		callers := [sessions]*caller{g.native(), g.connect(withAllFeatures), g.connect(wire.Hello{})}
		reconnect := func(i int) {
			old := callers[i]
			callers[i] = old.resume()
			if callers[i].welcome.Session == 0 {
				callers[i] = g.connect(wire.Hello{Protocol: old.encoder.Protocol, Features: old.welcome.Features})
			}
			callers[i].lastID = old.lastID
		}
		for in, n := binread.New(script), 0; in.Len() > 0 && n < maxSteps; n++ {
			step := int(in.Byte())
			who, event := step/events%sessions, step%events
			var r wire.Request
			wire.DecodeRequestBody(in.Bytes(), &r)
			c := callers[who]
			if r.Refusal == wire.OK && !c.ended() && (c.encoder.Protocol == wire.Native || inZooKeeper(r)) {
				c.send(r)
			}
			if event != pipelined {
				g.blocked[LogWriter] = event == stall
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
		g.blocked[LogWriter] = false
		g.checkRestart()
	})
}

// FuzzForwarded gives the leader a message as if from a follower.
func FuzzForwarded(f *testing.F) {
	deliver := func(t testing.TB, message []byte) (*rig, int64) {
		g := newFuzzRig(t, false)
		session := g.native().welcome.Session
		g.restart() // the session stays, and its connection is no longer here
		g.forward(2, message)
		g.checkRestart()
		return g, session
	}
	_, session := deliver(f, nil)
	for n, story := range fuzzStories() {
		message := forwardedWrites(session, 1, story...)
		f.Add(message)
		if n == 0 {
			g, _ := deliver(f, message)
			g.native().expect(wire.OK, get("/a")) // the seeds do reach prep
		}
	}
	for _, timeout := range []time.Duration{4000, -4000, 1 << 31} { // the log keeps 32 bits of it
		hello := forward.Hello{Timeout: timeout * time.Millisecond}
		f.Add(hello.Append(nil))
	}
	report := forward.Report{Alive: []int64{session}}
	f.Add(report.Encode())
	origin := forward.Origin{Session: session, Generation: 1, Client: netip.MustParseAddrPort("[fe80::1%a]:1")}
	f.Add(forward.EncodeOrigins([]forward.Origin{origin}))
	f.Fuzz(func(t *testing.T, message []byte) {
		fuzztest.LimitAllocation(t, len(message))
		deliver(t, message)
	})
}
