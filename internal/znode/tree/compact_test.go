package tree

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/paddock/paddock/internal/znode/txn"
)

// settle compacts until no pass begins.
func settle(t *testing.T, tr *Tree, tolerance Tolerance) {
	t.Helper()
	for range 40 {
		tr.BeginCompaction(tolerance)
		if !tr.IsCompacting() {
			return
		}
		for tr.IsCompacting() {
			tr.Compact()
		}
		if tr.arena.IsDraining() {
			t.Fatal("a pass has missed a string")
		}
	}
	t.Fatal("compaction does not end")
}

func valueOf(name []byte, size int) []byte { return bytes.Repeat(name, size/len(name)) }

// thinned returns a tree that had count nodes like /i or /i/child, and has kept the ones that pass keep.
func thinned(count, size int, nested bool, meta Meta, keep func(i int) bool) *Tree {
	tr := New()
	refs := make([]Ref, count)
	for i := range refs {
		name := fmt.Appendf(nil, "%08d", i)
		refs[i], _ = tr.Insert(Root, name, valueOf(name, size), nil, &meta)
		if nested {
			tr.Insert(refs[i], []byte("child"), nil, nil, &meta)
		}
	}
	for i, r := range refs {
		if keep(i) {
			continue
		}
		if nested {
			tr.Remove(tr.Child(r, []byte("child")))
		}
		tr.Remove(r)
	}
	return tr
}

func everyHundredth(i int) bool { return i%100 == 0 }

func TestCompactionFreesWhatDeletesLeave(t *testing.T) {
	for name, shape := range map[string]struct {
		count, size int
		nested      bool
	}{
		"empty nodes":  {600_000, 0, false},
		"parents":      {200_000, 16, true},
		"short values": {20_000, 4000, false},
		"long values":  {1000, 100_000, false},
	} {
		t.Run(name, func(t *testing.T) {
			tr := thinned(shape.count, shape.size, shape.nested, Meta{Counter: 1}, everyHundredth)
			defer tr.Close()
			used := tr.usedBytes()
			if tr.ResidentBytes() < 20*used {
				t.Errorf("the gaps are not counted: %d bytes are resident for %d in use", tr.ResidentBytes(), used)
			}
			settle(t, tr, Relaxed())
			if tr.usedBytes() != used || tr.ResidentBytes() > used*3/2 {
				t.Errorf("%d bytes are resident for %d in use, and %d before", tr.ResidentBytes(), tr.usedBytes(), used)
			}
			tr.CheckInvariants()
			for name, r := range tr.Children(Root, nil) {
				if !bytes.Equal(tr.Data(r), valueOf(name, shape.size)) || tr.Meta(r).Counter != 1 {
					t.Fatalf("%s has changed", name)
				}
			}
		})
	}
}

func TestStrictCompactionFreesAFewDeletesAndNeedsLittleRoom(t *testing.T) {
	for _, gap := range []int{3, 10} {
		tr := thinned(60_000, 1000, false, Meta{}, func(i int) bool { return i%gap != 0 })
		before := tr.ResidentBytes()
		tr.BeginCompaction(Strict())
		for tr.IsCompacting() {
			tr.Compact()
			if tr.ResidentBytes() > before+before/12 {
				t.Fatalf("compaction takes %d bytes to %d", before, tr.ResidentBytes())
			}
		}
		settle(t, tr, Strict())
		if tr.idleBytes() > tr.usedBytes()/25 {
			t.Errorf("%d bytes are idle beside %d", tr.idleBytes(), tr.usedBytes())
		}
		tr.Close()
	}
}

func TestStepOfCompactionIsBounded(t *testing.T) {
	tr := thinned(20_000, 4000, false, Meta{}, func(i int) bool { return i%4 == 0 })
	defer tr.Close()
	tr.BeginCompaction(Relaxed())
	steps := 0
	for ; tr.IsCompacting(); steps++ {
		before := tr.ResidentBytes()
		tr.Compact()
		if change := tr.ResidentBytes() - before; change > stepWork || -change > 8*stepWork {
			t.Fatalf("one step changes the memory by %d bytes", change)
		}
	}
	if steps < 10 {
		t.Errorf("the pass took %d steps", steps)
	}
}

func TestOnlyPersistentNodesChangeTheirRefs(t *testing.T) {
	for _, lifetime := range []txn.Lifetime{txn.Persistent, txn.Ephemeral, txn.Container, txn.TTL} {
		tr := thinned(100_000, 8, false, Meta{Lifetime: lifetime}, everyHundredth)
		path := []byte("/00099900")
		before := tr.Find(path)
		settle(t, tr, Relaxed())
		if moved := tr.Find(path) != before; moved != (lifetime == txn.Persistent) {
			t.Errorf("a node of lifetime %d has moved: %v", lifetime, moved)
		}
		tr.Close()
	}
}

// All these nodes have the same zxids, as those of one multi do.
func TestWhatReadersKeepDoesNotOutliveAMove(t *testing.T) {
	tr := thinned(100_000, 8, true, Meta{Czxid: 1}, func(i int) bool { return i < 10 || everyHundredth(i) })
	defer tr.Close()
	deleted := tr.Find([]byte("/00000001/child"))
	stamp := tr.Stamp(deleted)
	tr.Remove(deleted)
	path := []byte("/00099900/child")
	var ahead Lookahead
	ahead.Expect(path)
	ahead.Expect(path)
	ahead.Resolve(tr)

	settle(t, tr, Relaxed())
	if tr.Parent(deleted) == 0 {
		t.Fatal("no node has taken the deleted one's Ref")
	}
	if tr.Unchanged(stamp) {
		t.Error("a deleted node is unchanged")
	}
	if got := ahead.Find(tr, path); got != tr.Find(path) {
		t.Errorf("the lookahead finds %d, not %d", got, tr.Find(path))
	}
}

func TestWritesBetweenTheStepsOfCompaction(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	tr := New()
	defer tr.Close()
	model := map[string][]byte{}
	write := func(createPercent int) {
		parentName := fmt.Append(nil, rng.IntN(1<<rng.IntN(12)))
		name := fmt.Append(nil, rng.IntN(1<<15/len(parentName)>>(3*len(parentName)-3)))
		path := fmt.Sprintf("/%s/%s", parentName, name)
		if rng.IntN(100) < createPercent {
			parent, _ := tr.Insert(Root, parentName, nil, nil, &Meta{})
			model[path] = valueOf([]byte(path), rng.IntN(1<<rng.IntN(12)))
			r, _ := tr.Insert(parent, name, nil, nil, &Meta{Counter: rng.Int32N(2)})
			tr.SetData(r, model[path])
		} else if r := tr.Find([]byte(path)); r != 0 {
			parent := tr.Parent(r)
			tr.Remove(r)
			delete(model, path)
			if tr.NumChildren(parent) == 0 {
				tr.Remove(parent)
			}
		}
	}
	steps := 0
	for _, createPercent := range []int{100, 3, 80, 10, 0} {
		for range 2000 {
			for range 100 {
				write(createPercent)
			}
			tr.BeginCompaction(Strict())
			if tr.IsCompacting() {
				tr.Compact()
				steps++
			}
		}
		tr.CheckInvariants()
		for path, want := range model {
			if !bytes.Equal(tr.Data(tr.Find([]byte(path))), want) {
				t.Fatalf("%s has the wrong data", path)
			}
		}
	}
	if steps < 100 || tr.relinks == 0 {
		t.Errorf("%d steps have moved %d nodes", steps, tr.relinks)
	}
}
