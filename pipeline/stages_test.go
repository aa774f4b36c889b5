package pipeline

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

func testEnvironment() environment {
	o := testOptions(slog.New(slog.DiscardHandler))
	return environment{opts: &o, metrics: new(metrics), warnings: logging.NewThrottle(o.Logger, o.Clock)}
}

func emptyState(t *testing.T) *state.State {
	st := state.New()
	t.Cleanup(st.Close)
	return st
}

// loneLeader returns a node that leads an ensemble of one, and has applied all of its log.
func loneLeader(t *testing.T, env environment) *zab.Node {
	cfg := env.opts.Zab
	cfg.Initialize = true
	node := zab.New(cfg, zab.Promise{}, zab.NewHistory(0, cfg.Listed), testStart)
	for range 10 {
		node.Flush()
		node.Stored(len(node.TakeWork().Disk))
		node.NextCommitted()
	}
	if !node.CanPropose() {
		t.Fatalf("the node does not lead: %s", node.Obstacle())
	}
	return node
}

func draftOf(txns ...txn.Txn) *draft {
	d := &draft{count: len(txns)}
	for i := range txns {
		d.encoded = txns[i].Append(d.encoded)
	}
	return d
}

func (d *draft) batch(first int64) txn.Batch {
	return txn.NewBatch(txn.Header{Prev: first - 1, First: first, Count: d.count}, d.encoded)
}

func TestPrepPlansOnWhatIsNotYetAppliedAndStopsAtItsRoom(t *testing.T) {
	const id = 1 // a session's is the zxid that opens it
	st := emptyState(t)
	in := newIntake(nil)
	p := newPrep(testEnvironment(), testStart, st, &in, nil, func(int64) bool { return true })
	hello := forward.Hello{Timeout: time.Minute}
	a := create("/a", wire.Persistent)
	in.add(message{from: 2, records: hello.Append(nil)})
	in.add(message{from: 2, records: forwardedWrites(id, 1, a, a, set("/a", nil), remove("/b"))})

	if d := p.fill(testStart, id, 0); d.count != 0 {
		t.Fatalf("made %d transactions with no room", d.count)
	}
	for i, want := range []wire.Code{wire.OK, wire.OK, wire.ErrNodeExists, wire.OK, wire.ErrNoNode} {
		zxid := int64(id + i)
		d := p.fill(testStart, zxid, 1)
		var got txn.Txn
		txns := d.batch(zxid).Txns()
		if d.count != 1 || !txns.Next(&got) || got.Session != id || got.Seq != uint64(i) || got.Failure.Err != want {
			t.Fatalf("fill %d made %d transactions, first %+v; want one with %v", i, d.count, got, want)
		}
	}
	if d := p.fill(testStart, id+5, 1000); d.count != 0 || p.hasWork() {
		t.Errorf("made %d transactions of nothing; hasWork: %v", d.count, p.hasWork())
	}
	if st.Tree.Find(a.Path) != 0 {
		t.Error("prep has changed the state")
	}
}

func TestProposeLogsADraftAsOneBatchWithinItsWindows(t *testing.T) {
	env := testEnvironment()
	env.opts.BatchBytes = 600
	env.opts.UncommittedBytes = 1000
	node := loneLeader(t, env)
	undelivered := 0
	p := propose{node: node, opts: env.opts, metrics: env.metrics}
	p.laneRoom = func(limit int) int { return limit - undelivered }
	expectRoom := func(want int, when string) {
		t.Helper()
		if got := p.room(); got != want {
			t.Errorf("%s: room for %d bytes, want %d", when, got, want)
		}
	}
	expectRoom(600, "at first")

	first := p.nextZxid()
	d := draftOf(txn.Txn{}, txn.Txn{Changes: []txn.Change{{Op: wire.OpSetData, Data: make([]byte, 500)}}})
	p.submit(&draft{})
	p.submit(d)
	node.Flush()
	disk := node.TakeWork().Disk
	if len(disk) != 1 || disk[0].Batch.First() != first || p.nextZxid() != first+2 {
		t.Fatalf("the log got %+v, and the next zxid is %#x", disk, p.nextZxid())
	}
	left := 1000 - len(disk[0].Batch)
	expectRoom(left, "with a batch in flight")
	undelivered = 100
	expectRoom(left-100, "with a lane behind")
	p.submit(d)
	expectRoom(0, "with the window full")
}

func TestCommitReleasesDurableBatchesInOrderAndThenSyncs(t *testing.T) {
	node := loneLeader(t, testEnvironment())
	c := commit{node: node, metrics: new(metrics)}
	applied := node.Log().Last()
	flush := func() {
		node.Flush()
		c.takeWork(testStart, node.TakeWork())
	}
	expectRelease := func(room, want int) {
		t.Helper()
		batches := slices.Collect(c.release(testStart, room))
		if len(batches) != want || want > 0 && batches[0].First() != applied+1 {
			t.Fatalf("released %d batches, want %d after %#x", len(batches), want, applied)
		}
		applied += int64(want)
	}
	for range 4 {
		node.Propose(draftOf(txn.Txn{}).encoded, 1, false)
	}
	flush()
	expectRelease(1<<20, 0)

	node.Stored(3)
	flush()
	var syncs []bool
	noteSync := func(confirmed bool) { syncs = append(syncs, confirmed) }
	c.awaitSync(noteSync)
	c.requestSync()
	flush()
	expectRelease(1, 1)
	c.completeSyncs(applied)
	if len(syncs) > 0 || !c.hasBatch(applied) {
		t.Fatalf("with two batches to go: syncs %v, hasBatch %v", syncs, c.hasBatch(applied))
	}
	expectRelease(1<<20, 2)
	node.Stored(1)
	flush()
	expectRelease(1<<20, 1)
	c.completeSyncs(applied)
	c.awaitSync(noteSync)
	c.abandonSyncs()
	if !slices.Equal(syncs, []bool{true, false}) || c.hasBatch(applied) {
		t.Errorf("at the end: syncs %v, hasBatch %v", syncs, c.hasBatch(applied))
	}
}

func TestFinalTellsEachLaneOnlyOfItsOwnAndRereadsAheadOfAWrite(t *testing.T) {
	const id, token = 1, 77
	env := testEnvironment()
	shared := &state.Shared{State: emptyState(t)}
	hub := session.NewHub(shared, session.Options{Clock: time.Now, Lanes: 2, WakeLane: env.opts.WakeLane})
	f := newFinal(env, shared, hub)
	// The lanes take no step, so their mail can still be read in f.out.
	expect := func(next txn.Txn, want ...session.OutcomeKind) {
		t.Helper()
		zxid := shared.Zxid + 1
		if err := f.apply(draftOf(next).batch(zxid), new(session.Serving)); err != nil {
			t.Fatal(err)
		}
		var got []session.OutcomeKind
		for _, o := range f.out[1].Outcomes {
			got = append(got, o.Kind)
		}
		if !slices.Equal(got, want) {
			t.Errorf("zxid %d: the outcomes are %v, want %v", zxid, got, want)
		}
		if other := f.out[0]; len(other.Outcomes) > 0 || other.Batch.Last() != zxid || shared.Zxid != zxid {
			t.Errorf("zxid %d: the state is at %d, and the other lane got %+v", zxid, shared.Zxid, other)
		}
	}
	write := func(seq uint64) txn.Txn {
		change := txn.Change{Op: wire.OpSetData, Path: []byte("/"), Version: int32(seq)}
		return txn.Txn{Op: wire.OpSetData, Session: id, Generation: 1, Seq: seq, Changes: []txn.Change{change}}
	}
	f.routes.expectHellos(1, []uint64{token})
	expect(txn.Txn{Kind: txn.OpenSession, Session: id, Generation: 1, Token: token}, session.Greeted)

	read := get("/")
	body := wire.AppendRequestBody(nil, &read)
	stamp := shared.Stamp(shared.Tree.Find(read.Path))
	for seq := range uint64(2) {
		f.routes.hold(&session.Held{
			Runs:     []session.HeldRun{{Session: id, Generation: 1, Reads: 1, Bytes: len(body)}},
			Reads:    []session.HeldRead{{Before: seq + 1, Stamp: stamp, RequestBytes: int32(len(body))}},
			Requests: body,
		})
	}
	expect(write(1), session.Written)
	expect(write(2), session.Reread, session.Written) // the first write has outdated the lane's answer
	expect(txn.Txn{Kind: txn.AttachSession, Session: id, Generation: 2, Token: token + 1}, session.Ended)
}
