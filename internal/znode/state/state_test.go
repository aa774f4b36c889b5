package state_test

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/statetest"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func apply(s *state.State, t txn.Txn) *wire.Reply {
	var reply wire.Reply
	t.Zxid = s.Zxid + 1
	s.Apply(&t, &reply)
	return &reply
}

func create(path, data string) txn.Change {
	return txn.Change{Op: wire.OpCreate, Path: []byte(path), Data: []byte(data), Version: 1}
}

// withSession returns a state that has session 1 and these changes.
func withSession(tb testing.TB, changes ...txn.Change) *state.State {
	s := state.New()
	tb.Cleanup(s.Close)
	apply(s, txn.Txn{Kind: txn.OpenSession, Session: 1})
	apply(s, txn.Txn{Op: wire.OpMulti, Changes: changes})
	return s
}

func TestAgainstTheModel(t *testing.T) {
	for seed := range uint64(40) {
		h, s := statetest.NewHistory(seed), state.New()
		for range 200 {
			must(t, h.Check(s))
			s.CheckInvariants()
			must(t, s.ApplyBatch(h.Next()))
		}
		fresh := state.NewBuilder()
		for path, r := range s.Tree.Walk([]byte("/"), nil) {
			must(t, fresh.PutNode(path, s.Tree.Data(r), s.Tree.ACL(r), s.Tree.Meta(r)))
		}
		for session := range s.SessionsAfter(math.MinInt64) {
			fresh.PutSession(session.ID, session.Timeout, session.Secret)
		}
		if fresh.State().Digest() != s.Digest() {
			t.Fatalf("seed %d: the running digest differs from a fresh one", seed)
		}
		fresh.Close()
		s.Close()
	}
}

func TestDigestCoversEveryField(t *testing.T) {
	seen := map[uint64]bool{}
	add := func(path string, data []byte, acl wire.ACLList, meta tree.Meta) {
		b := state.NewBuilder()
		defer b.Close()
		must(t, b.PutNode([]byte(path), data, acl, meta))
		if seen[b.State().Digest()] {
			t.Errorf("the digest misses %s %q %q %+v", path, data, acl, meta)
		}
		seen[b.State().Digest()] = true
	}
	for _, meta := range []tree.Meta{
		{}, {Czxid: 1}, {Mzxid: 1}, {Pzxid: 1}, {Ctime: 1}, {Mtime: 1}, {Owner: 1},
		{Version: 1}, {Aversion: 1}, {Counter: 1}, {Lifetime: txn.Container},
	} {
		add("/a", nil, nil, meta)
	}
	add("/b", nil, nil, tree.Meta{})
	add("/a", []byte{}, nil, tree.Meta{})
	add("/a", []byte("x"), nil, tree.Meta{})
	add("/a", nil, wire.ACLList("x"), tree.Meta{})
}

// Snapshots store the digest, so a new value here needs a new snapshot format.
func TestDigestIsStable(t *testing.T) {
	if got, want := withSession(t, create("/a", "x")).Digest(), uint64(0x27b241d66aff7d39); got != want {
		t.Errorf("digest %#x, want %#x", got, want)
	}
}

func TestReplies(t *testing.T) {
	s := withSession(t)
	config := txn.Change{Op: wire.OpSetData, Path: []byte("/zookeeper/config"), Data: []byte("text"), Version: -1}
	if r := apply(s, txn.Txn{Op: wire.OpReconfig, Changes: []txn.Change{config}}); string(r.Data) != "text" || !r.HasStat || r.Stat.Version != -1 {
		t.Errorf("reconfig gave %+v", r)
	}
	check := txn.Change{Op: wire.OpCheck, Path: []byte("/")}
	r := apply(s, txn.Txn{Op: wire.OpMulti, Changes: []txn.Change{check, create("/a", "")}})
	if len(r.Results) != 2 || r.Results[0].Op != wire.OpCheck || string(r.Results[1].Path) != "/a" {
		t.Errorf("multi gave %+v", r)
	}
	r = apply(s, txn.Txn{Op: wire.OpMulti, Session: 9, Seq: 1, RequestID: 4, Failure: txn.Failure{Err: wire.ErrBadVersion, Index: 1, Count: 3}})
	if r.Err != wire.ErrBadVersion || r.Index != 1 || r.Count != 3 || r.ID != 4 || r.Zxid != s.Zxid {
		t.Errorf("a failure without a session gave %+v", r)
	}
}

func TestDivergencePanics(t *testing.T) {
	one := func(op wire.Op, path string) txn.Txn {
		return txn.Txn{Changes: []txn.Change{{Op: op, Path: []byte(path)}}}
	}
	ephemeral := txn.Change{Op: wire.OpCreate, Path: []byte("/a/e"), Lifetime: txn.Ephemeral, Owner: 1}
	for i, bad := range []txn.Txn{
		one(wire.OpCreate, "/a"), one(wire.OpCreate, "/b/c"), one(wire.OpDelete, "/a"), one(wire.OpDelete, "/b"),
		one(wire.OpDelete, "/zookeeper/quota"), one(wire.OpSetData, "/b"), one(wire.OpSetACL, "/b"),
		{Kind: txn.OpenSession, Session: 1}, {Kind: txn.CloseSession, Session: 1}, {Kind: txn.AttachSession, Session: 2}, {Session: 2, Seq: 1},
	} {
		func() {
			defer func() {
				if message := fmt.Sprint(recover()); !strings.Contains(message, "cannot apply zxid 0x3") {
					t.Errorf("case %d ended with %s", i, message)
				}
			}()
			apply(withSession(t, create("/a", ""), ephemeral), bad)
		}()
	}
}

func TestQuota(t *testing.T) {
	s := withSession(t, create("/p", "12"), create("/p/q", "345"), create("/p/q/r", "6"))
	if q, ok := s.Quota([]byte("/p")); ok {
		t.Fatalf("found %+v before any was set", q)
	}
	apply(s, txn.Txn{Op: wire.OpMulti, Changes: []txn.Change{
		create("/zookeeper/quota/zookeeper_limits", "count=1"),
		create("/zookeeper/quota/p", ""), create("/zookeeper/quota/p/zookeeper_limits", "count=5,bytes=junk"),
		create("/zookeeper/quota/p/zookeeper_stats", ""), create("/zookeeper/quota/p/q", ""),
		create("/zookeeper/quota/p/q/zookeeper_limits", "count=-1,bytes=7=;byteHardLimit=10;countHardLimit=2"),
	}})
	outer := state.Quota{Path: "/p", Count: 3, Bytes: 6, CountLimit: 5, ByteLimit: -1, CountHardLimit: -1, ByteHardLimit: -1}
	inner := state.Quota{Path: "/p/q", Count: 2, Bytes: 4, CountLimit: -1, ByteLimit: 7, CountHardLimit: 2, ByteHardLimit: 10}
	for path, want := range map[string]state.Quota{"/p": outer, "/p/new": outer, "/p/q": inner, "/p/q/r/s": inner, "/": {}, "/pq": {}, "": {}} {
		if got, ok := s.Quota([]byte(path)); got != want || ok != (want.Path != "") {
			t.Errorf("the quota of %q is %+v, want %+v", path, got, want)
		}
	}
	if got := string(s.Data(s.Tree.Find([]byte("/zookeeper/quota/p/zookeeper_stats")))); got != "count=3,bytes=6" {
		t.Errorf("the stats node holds %q", got)
	}
}

func TestKeptResultsAreBounded(t *testing.T) {
	s := withSession(t)
	failure := txn.Failure{Err: wire.ErrBadVersion, Path: bytes.Repeat([]byte("p"), 1<<20)}
	var last *wire.Reply
	for id := range int64(30) {
		last = apply(s, txn.Txn{Op: wire.OpSetData, Session: 1, RequestID: id + 1, Failure: failure})
	}
	// Seven results of just over 1 MiB fit beside the newest.
	session := s.Session(1)
	if session.Result(22) != nil || session.Result(23) == nil || !bytes.Equal(session.Result(30), wire.AppendReplyBody(nil, last)) {
		t.Error("results 23 to 30 should be kept, and no others")
	}
	last = apply(s, txn.Txn{Op: wire.OpDelete, Session: 1, RequestID: 25})
	if session.Result(24) == nil || session.Result(26) != nil || !bytes.Equal(session.Result(25), wire.AppendReplyBody(nil, last)) {
		t.Error("a reused id should replace the results from there on")
	}
}

func TestBuilderRefusesBrokenTrees(t *testing.T) {
	b := state.NewBuilder()
	defer b.Close()
	for _, path := range []string{"", "a", "/a/", "/missing/a"} {
		if b.PutNode([]byte(path), nil, nil, tree.Meta{}) == nil {
			t.Errorf("%q was accepted", path)
		}
	}
	must(t, b.PutNode([]byte("/e"), nil, nil, tree.Meta{Lifetime: txn.Ephemeral, Owner: 5}))
	if _, err := b.Finish(1); err == nil || !strings.Contains(err.Error(), "unknown session 0x5") {
		t.Errorf("an orphan gave %v", err)
	}
	b.PutSession(5, 1000, txn.Secret{})
	must(t, b.PutNode([]byte("/e/child"), nil, nil, tree.Meta{}))
	if _, err := b.Finish(1); err == nil || !strings.Contains(err.Error(), "has children") {
		t.Errorf("an ephemeral parent gave %v", err)
	}
}

func TestApplyBatchRefusesAGap(t *testing.T) {
	h, s := statetest.NewHistory(1), state.New()
	defer s.Close()
	h.Next()
	if err := s.ApplyBatch(h.Next()); err == nil || s.Zxid != 0 {
		t.Errorf("got %v at zxid %d", err, s.Zxid)
	}
}

// setter returns a function that applies a setData to the next of 10,000 nodes.
// If keep is set, results are acknowledged in bursts.
func setter(tb testing.TB, keep bool) func() {
	changes := []txn.Change{create("/bench", "")}
	for i := range 10000 {
		changes = append(changes, create(fmt.Sprintf("/bench/%012d", i*7919%10000), ""))
	}
	s := withSession(tb, changes...)
	t := txn.Txn{Op: wire.OpSetData, Session: 1, Zxid: s.Zxid, Changes: []txn.Change{{Op: wire.OpSetData, WantStat: !keep, Data: make([]byte, 100)}}}
	var reply wire.Reply
	return func() {
		t.Zxid++
		t.Seq++
		t.Changes[0].Path = changes[1+t.Seq%10000].Path
		if keep {
			t.RequestID, t.Acked = int64(t.Seq), int64(t.Seq-1)&^1023
		}
		s.Apply(&t, &reply)
	}
}

func TestSteadyWritesAllocateNothing(t *testing.T) {
	set := setter(t, true)
	if allocs := testing.AllocsPerRun(1, func() {
		for range 20000 {
			set()
		}
	}); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func BenchmarkSetData(b *testing.B) {
	for _, keep := range []bool{false, true} {
		b.Run(fmt.Sprint("keepResult=", keep), func(b *testing.B) {
			set := setter(b, keep)
			b.ReportAllocs()
			for b.Loop() {
				set()
			}
		})
	}
}

func BenchmarkCreateAndDelete(b *testing.B) {
	s := withSession(b, create("/bench", ""), create("/bench/a", ""))
	add := txn.Txn{Op: wire.OpCreate, Changes: []txn.Change{create("/bench/item00000000", strings.Repeat("x", 100))}}
	remove := txn.Txn{Op: wire.OpDelete, Changes: []txn.Change{{Op: wire.OpDelete, Path: add.Changes[0].Path}}}
	var reply wire.Reply
	b.ReportAllocs()
	for b.Loop() {
		s.Apply(&add, &reply)
		s.Apply(&remove, &reply)
	}
}
