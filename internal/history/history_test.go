package history

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/testkit/fuzztest"
	"github.com/paddock/paddock/internal/testkit/statetest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
)

var (
	firstTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	muchLater = firstTime.AddDate(1, 0, 0)
	roots     = []string{"/", "/a", "/a/a", "/b/a-"}
)

// recorder is a store that gets a random batch each second, and remembers every state.
type recorder struct {
	t       testing.TB
	store   *store.Store
	state   *state.State
	random  *statetest.History
	marks   []Mark
	trees   map[int64]map[string]string // by zxid and root
	digests map[int64]uint64
	now     time.Time
}

func newRecorder(t testing.TB, seed uint64, retain time.Duration) *recorder {
	s, recovered, err := store.Open(store.Options{
		Folders:         store.Folders{FS: vfs.NewMem(), DataDir: "/data", LogDir: "/log"},
		RetainSnapshots: 2, RetainTime: retain, SegmentBytes: 1024, ChunkBytes: 64,
		Rand: rand.New(rand.NewPCG(seed, 2)), Logger: slog.New(slog.DiscardHandler),
	})
	check(t, err)
	t.Cleanup(recovered.State.Close)
	return &recorder{
		t: t, store: s, state: recovered.State, random: statetest.NewHistory(seed), now: firstTime,
		trees: map[int64]map[string]string{}, digests: map[int64]uint64{},
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func describe(t *tree.Tree, root string) string {
	var b strings.Builder
	for path, r := range t.Walk([]byte(root), nil) {
		fmt.Fprintf(&b, "%s %#v %q %+v\n", path, t.Data(r), t.ACL(r), t.Meta(r))
	}
	return b.String()
}

func (r *recorder) write() {
	r.now = r.now.Add(time.Second)
	b := slices.Clone(r.random.Next())
	binary.LittleEndian.PutUint64(b[24:], uint64(r.now.UnixMilli()))
	check(r.t, errors.Join(r.store.Log().Append(b), r.store.Log().Sync()))
	check(r.t, eachInBatch(b, new(txn.Txn), func(t *txn.Txn) error {
		r.state.Apply(t, nil)
		r.marks = append(r.marks, Mark{t.Zxid, t.Time})
		r.digests[t.Zxid] = r.state.Digest()
		r.trees[t.Zxid] = map[string]string{}
		for _, root := range roots {
			r.trees[t.Zxid][root] = describe(r.state.Tree, root)
		}
		return nil
	}))
}

// run writes between the steps of each snapshot too, which makes them fuzzy.
func (r *recorder) run(snapshots int) {
	for range snapshots {
		for range 10 {
			r.write()
		}
		for done := false; !done; r.write() {
			var err error
			_, done, err = r.store.StepSnapshot(func(use func(*state.State)) { use(r.state) })
			check(r.t, err)
		}
	}
}

func (r *recorder) open() *Archive {
	past, err := r.store.HoldPast()
	check(r.t, err)
	archive, err := Open(r.t.Context(), past, r.state.Zxid)
	check(r.t, err)
	return archive
}

func send(archive *Archive, q SubtreeQuery) ([]byte, error) {
	defer archive.past.Close()
	start, err := archive.StartFor(q.At, muchLater)
	if err != nil {
		return nil, err
	}
	var stream bytes.Buffer
	err = archive.SendSubtree(&stream, q, start)
	return stream.Bytes(), err
}

// checkAt compares what archive gives for q with the recorded state at want.
func (r *recorder) checkAt(archive *Archive, q SubtreeQuery, want int64) error {
	r.t.Helper()
	stream, err := send(archive, q)
	if err != nil {
		return err
	}
	s, err := ReceiveSubtree(bytes.NewReader(stream), q)
	check(r.t, err)
	defer s.Close()
	if got := describe(s.Then, q.Path); s.At.Zxid != want || got != r.trees[want][q.Path] {
		r.t.Fatalf("%+v is at %v:\n%s\nwant %#x:\n%s", q, s.At, got, want, r.trees[want][q.Path])
	}
	if q.ToPresent && (s.NowZxid != archive.end || describe(s.Now, q.Path) != r.trees[archive.end][q.Path]) {
		r.t.Fatalf("%+v has the wrong present, at %#x", q, s.NowZxid)
	}
	return nil
}

func TestEveryKeptStateComesBackExactly(t *testing.T) {
	for seed := range uint64(4) {
		r := newRecorder(t, seed, time.Hour)
		r.run(4)
		for i, mark := range r.marks {
			q := SubtreeQuery{Path: roots[i%len(roots)], At: AtZxid(mark.Zxid), ToPresent: i%3 == 0}
			check(t, r.checkAt(r.open(), q, mark.Zxid))
			if i+1 < len(r.marks) && r.marks[i+1].Time == mark.Time {
				continue
			}
			q.At = Point{byTime, mark.Time + int64(i%2)*999}
			check(t, r.checkAt(r.open(), q, mark.Zxid))
			archive := r.open()
			st, reached, err := archive.StateAt(q.At, muchLater)
			check(t, errors.Join(err, archive.past.Close()))
			if reached != mark || st.Digest() != r.digests[mark.Zxid] {
				t.Fatalf("seed %d: the whole state at %v is of %v, or differs", seed, mark, reached)
			}
			st.Close()
		}
	}
}

func TestRetentionByTime(t *testing.T) {
	for _, retain := range []time.Duration{0, 150 * time.Second} {
		r := newRecorder(t, 1, retain)
		r.run(30)
		wanted := r.marks[slices.IndexFunc(r.marks, func(m Mark) bool { return m.Time > r.now.UnixMilli()-150_000 })-1]
		err := r.checkAt(r.open(), SubtreeQuery{Path: "/", At: Point{byTime, wanted.Time}}, wanted.Zxid)
		if errors.Is(err, ErrNotKept) != (retain == 0) {
			t.Errorf("retaining %v, the state of 150 s ago gives %v", retain, err)
		}
		_, err = send(r.open(), SubtreeQuery{Path: "/", At: atTime(r.now.Add(-250 * time.Second))})
		if !errors.Is(err, ErrNotKept) {
			t.Fatalf("retaining %v, the state of 250 s ago gives %v", retain, err)
		}
		// Both forms of the oldest that the refusal names must be accepted.
		words := strings.Fields(strings.TrimSuffix(err.Error(), ")"))
		for _, text := range []string{words[len(words)-1], words[len(words)-3]} {
			oldest, err := ParsePoint(text, muchLater)
			check(t, err)
			_, err = send(r.open(), SubtreeQuery{Path: "/", At: oldest})
			check(t, err)
		}
	}
}

func TestShortDiskGivesUpTheOldestHistoryFirst(t *testing.T) {
	r := newRecorder(t, 1, time.Hour)
	r.run(8)
	u, err := r.store.Trim(func(u store.Usage) bool { return u.Snapshots <= 5 })
	check(t, err)
	if u.Snapshots != 5 {
		t.Errorf("%d snapshots are left", u.Snapshots)
	}
	check(t, r.checkAt(r.open(), SubtreeQuery{Path: "/", At: AtZxid(u.Oldest.Zxid)}, u.Oldest.Zxid))
}

func TestPurgingSparesAReader(t *testing.T) {
	r := newRecorder(t, 2, 0)
	r.run(3)
	spared, robbed := r.open(), r.open()
	oldest := spared.past.Starts[0].Zxid
	q := SubtreeQuery{Path: "/", At: AtZxid(oldest), ToPresent: true}
	r.run(4)
	check(t, r.checkAt(spared, q, oldest))

	start, err := robbed.StartFor(q.At, muchLater)
	check(t, err)
	_, err = r.store.Trim(func(store.Usage) bool { return false })
	check(t, err)
	var stream bytes.Buffer
	_ = robbed.SendSubtree(&stream, q, start)
	if _, err := ReceiveSubtree(&stream, q); err == nil || !strings.Contains(err.Error(), "short of disk") {
		t.Errorf("after the disk took the files: %v", err)
	}
	check(t, robbed.past.Close())

	held := r.open()
	oldest = held.past.Starts[0].Zxid
	check(t, held.past.Close())
	r.run(3)
	if _, err := send(r.open(), SubtreeQuery{Path: "/", At: AtZxid(oldest)}); !errors.Is(err, ErrNotKept) {
		t.Errorf("with no reader left: %v", err)
	}
}

func TestAKeptStartStaysUntilItsTime(t *testing.T) {
	r := newRecorder(t, 2, 0)
	r.run(3)
	archive := r.open()
	zxid := archive.past.Starts[0].Zxid
	q := SubtreeQuery{Path: "/", At: AtZxid(zxid), ToPresent: true}
	start, err := archive.StartFor(q.At, muchLater)
	check(t, err)
	until := r.now.Add(200 * time.Second)
	archive.Keep(start, until)
	check(t, r.checkAt(archive, q, zxid))
	for r.now.Before(until) {
		check(t, r.checkAt(r.open(), q, zxid))
		r.run(1)
	}
	r.run(1)
	if _, err := send(r.open(), q); !errors.Is(err, ErrNotKept) {
		t.Errorf("after its time: %v", err)
	}
}

func TestPointsOutsideTheHistory(t *testing.T) {
	r := newRecorder(t, 3, time.Hour)
	r.run(1)
	for at, want := range map[Point]error{
		atTime(firstTime):                ErrNotKept, // and not the empty tree, which an undo would make
		atTime(muchLater.Add(time.Hour)): ErrFuture,
		AtZxid(r.state.Zxid + 1):         ErrFuture,
	} {
		if _, err := send(r.open(), SubtreeQuery{Path: "/", At: at}); !errors.Is(err, want) {
			t.Errorf("%v: got %v, want %v", at, err, want)
		}
	}
}

func TestStreamsThatAreCutShortFail(t *testing.T) {
	r := newRecorder(t, 4, time.Hour)
	r.run(1)
	q := SubtreeQuery{Path: "/", At: AtZxid(r.state.Zxid - 1), ToPresent: true}
	stream, err := send(r.open(), q)
	check(t, err)
	for size := len(stream) - 1; size >= 0; size -= 7 {
		if _, err := ReceiveSubtree(bytes.NewReader(stream[:size]), q); err == nil {
			t.Fatalf("%d of %d bytes passed for a subtree", size, len(stream))
		}
	}
	var lines bytes.Buffer
	check(t, r.open().SendEvents(&lines, Query{Path: "/"}, muchLater))
	withoutLast := lines.Bytes()[:bytes.LastIndexByte(lines.Bytes()[:lines.Len()-1], '\n')+1]
	if _, err := ReceiveEvents(bytes.NewReader(withoutLast), func(Event) error { return nil }); !errors.Is(err, io.EOF) {
		t.Errorf("without the last line: %v", err)
	}
}

func FuzzReceive(f *testing.F) {
	r := newRecorder(f, 4, time.Hour)
	r.run(1)
	q := SubtreeQuery{Path: "/a", At: AtZxid(r.state.Zxid - 1), ToPresent: true}
	stream, err := send(r.open(), q)
	check(f, err)
	f.Add(stream)
	f.Add(binary.AppendUvarint(append([]byte(subtreeMagic), byte(nodeFrame)), maxFrameBytes))
	f.Add([]byte(`{"path":"/a","bytes":1}` + "\n" + `{"kept":{}}`))
	f.Add([]byte("2026-01-30 09:00:01.5+0100"))
	f.Fuzz(func(t *testing.T, input []byte) {
		fuzztest.LimitAllocation(t, len(input))
		if s, err := ReceiveSubtree(bytes.NewReader(input), q); err == nil {
			for _, node := range s.Then.Walk([]byte(q.Path), nil) { // as a dump does
				KindOf(s.Then.Meta(node).Lifetime)
				s.Then.ACL(node).Decode()
			}
			s.Close()
		}
		_, _ = ReceiveEvents(bytes.NewReader(input), func(Event) error { return nil })
		if point, err := ParsePoint(string(input), firstTime); err != nil && point != (Point{}) {
			t.Fatalf("%q is both %v and %v", input, point, err)
		}
	})
}
