package tree

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

type plainNode struct {
	data []byte
	acl  wire.ACLList
	meta Meta
}

type plainTree map[string]plainNode

func walkOrder(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) }

func (m plainTree) subtree(root string) (paths []string) {
	for p := range m {
		if root == "/" || p == root || strings.HasPrefix(p, root+"/") {
			paths = append(paths, p)
		}
	}
	slices.SortFunc(paths, walkOrder)
	return paths
}

func (m plainTree) check(t *testing.T, tr *Tree) {
	t.Helper()
	var total int64
	for p, want := range m {
		r := tr.Find([]byte(p))
		if r == 0 {
			t.Fatalf("%s is missing", p)
		}
		if got := (plainNode{tr.Data(r), tr.ACL(r), tr.Meta(r)}); !reflect.DeepEqual(got, want) || tr.DataLen(r) != len(want.data) {
			t.Fatalf("%s is %v, want %v", p, got, want)
		}
		var names, gotNames []string
		var size int64
		below := m.subtree(p)
		for _, q := range below {
			size += int64(len(m[q].data))
			if q != p && path.Dir(q) == p {
				names = append(names, path.Base(q))
			}
		}
		for name := range tr.Children(r, nil) {
			gotNames = append(gotNames, string(name))
		}
		if !slices.Equal(gotNames, names) || tr.NumChildren(r) != len(names) || tr.Descendants(r) != len(below)-1 || tr.SubtreeBytes(r) != size {
			t.Fatalf("%s has children %q, %d descendants, %d bytes; want %q, %d, %d", p, gotNames, tr.Descendants(r), tr.SubtreeBytes(r), names, len(below)-1, size)
		}
		if got := string(tr.AppendPath([]byte("x"), r)); got != "x"+p {
			t.Fatalf("the path of %s is %s", p, got)
		}
		total += int64(len(p) + len(want.data))
	}
	if tr.Len() != len(m) || tr.DataBytes() != total {
		t.Fatalf("%d nodes and %d bytes, want %d and %d", tr.Len(), tr.DataBytes(), len(m), total)
	}
}

func (m plainTree) checkWalk(t *testing.T, tr *Tree, root, after string) {
	t.Helper()
	want := slices.DeleteFunc(m.subtree(root), func(p string) bool { return after != "" && walkOrder(p, after) <= 0 })
	var got []string
	for p, r := range tr.Walk([]byte(root), []byte(after)) {
		got = append(got, string(p))
		if tr.Find(p) != r {
			t.Fatalf("the walk gave %s the wrong node", p)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("walk of %s after %q is %q, want %q", root, after, got, want)
	}
}

func TestAgainstAPlainMap(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		below := func(p string, depth int) string {
			for range depth {
				p = path.Join(p, []string{"a", "a-", "ab", "b"}[rng.IntN(4)])
			}
			return p
		}
		tr, m := New(), plainTree{"/": {}}
		empty := tr.ResidentBytes()
		for step := range 1500 {
			if step == 0 && seed%2 == 0 {
				tr.BeginLoad(50)
			} else if step == 1000 {
				tr.EndLoad()
			}
			p := below("/", 1+rng.IntN(4))
			at := int64(step)
			n := plainNode{meta: Meta{Czxid: at, Mzxid: at + 1, Pzxid: at, Ctime: at + 2, Mtime: at + 3, Version: int32(step)}}
			switch rng.IntN(10) { // each of these alone needs an annex
			case 0:
				n.meta.Pzxid = 0
			case 1:
				n.meta.Owner = at
			case 2:
				n.meta.Aversion = int32(step)
			case 3:
				n.meta.Counter = int32(step)
			case 4:
				n.meta.Lifetime = txn.Container
			}
			if rng.IntN(5) > 0 {
				n.data = bytes.Repeat([]byte{byte(step)}, rng.IntN(1<<rng.IntN(10)))
			}
			if rng.IntN(2) > 0 {
				n.acl = wire.EncodeACL([]wire.ACL{{Scheme: "ip", ID: fmt.Sprint(rng.IntN(9))}})
			}
			r, parent := tr.Find([]byte(p)), tr.Find([]byte(path.Dir(p)))
			_, exists := m[p]
			switch {
			case exists != (r != 0):
				t.Fatalf("seed %d: %s exists: %v, but Find gives %d", seed, p, exists, r)
			case parent == 0:
			case !exists || step%7 == 0:
				if got, added := tr.Insert(parent, []byte(path.Base(p)), n.data, n.acl, &n.meta); added == exists || exists && got != r {
					t.Fatalf("seed %d: Insert of %s gave %d, %v", seed, p, got, added)
				}
				if !exists {
					m[p] = n
				}
			case tr.NumChildren(r) == 0 && rng.IntN(2) == 0:
				tr.Remove(r)
				delete(m, p)
			default:
				tr.SetData(r, n.data)
				tr.SetACL(r, n.acl)
				tr.SetMeta(r, &n.meta)
				m[p] = n
			}
			if step%10 == 0 {
				root := below("/", rng.IntN(2))
				m.checkWalk(t, tr, root, "")
				m.checkWalk(t, tr, root, below(root, rng.IntN(5)))
			}
			if step%200 == 0 {
				m.check(t, tr)
			}
		}
		for _, p := range slices.Backward(m.subtree("/")[1:]) {
			tr.Remove(tr.Find([]byte(p)))
		}
		if tr.ResidentBytes() != empty {
			t.Fatalf("seed %d: an emptied tree uses %d bytes, a new one %d", seed, tr.ResidentBytes(), empty)
		}
		tr.Close()
	}
}

func TestManyChildrenStayInOrder(t *testing.T) {
	const count = 40000 // three levels of pages
	rng := rand.New(rand.NewPCG(3, 4))
	orders := map[string]func(int) int{
		"ascending":  func(i int) int { return i },
		"descending": func(i int) int { return count - i },
		"random":     func(int) int { return rng.IntN(count) },
	}
	for _, label := range slices.Sorted(maps.Keys(orders)) {
		tr, present := New(), map[string]bool{}
		check := func() {
			want := slices.Sorted(maps.Keys(present))
			for _, after := range []string{"", fmt.Sprintf("%06d", rng.IntN(count)), fmt.Sprintf("%06d-", rng.IntN(count)), "z"} {
				var got []string
				for name := range tr.Children(Root, []byte(after)) {
					got = append(got, string(name))
				}
				if from, _ := slices.BinarySearch(want, after+"\x00"); !slices.Equal(got, want[from:]) {
					t.Fatalf("%s: %d children after %q, want %d in order", label, len(got), after, len(want)-from)
				}
			}
		}
		for round := range 4 {
			for i := range count {
				name := fmt.Sprintf("%06d", orders[label](i))
				if round%2 == 0 {
					tr.Insert(Root, []byte(name), nil, nil, &Meta{})
					present[name] = true
				} else if present[name] && (round == 3 || i%1000 != 7) {
					tr.Remove(tr.Child(Root, []byte(name)))
					delete(present, name)
				}
			}
			check()
		}
		if tr.nodes.Len() > count+2 {
			t.Errorf("%s: %d records for at most %d nodes", label, tr.nodes.Len(), count)
		}
		tr.Close()
	}
}

func TestMalformedPathsAreAbsent(t *testing.T) {
	tr := New()
	defer tr.Close()
	a, _ := tr.Insert(Root, []byte("a"), nil, nil, &Meta{})
	tr.Insert(a, []byte("b"), nil, nil, &Meta{})
	for _, p := range []string{"", "a", "a/b", "//", "//a", "/a/", "/a//b", "/a/b/", "/a/.", "/a/..", "/a\x00"} {
		if tr.Find([]byte(p)) != 0 {
			t.Errorf("%q was found", p)
		}
	}
	for p := range tr.Walk([]byte("/a"), []byte("/ab")) {
		t.Errorf("a cursor outside the subtree gave %s", p)
	}
}

func TestDeepChain(t *testing.T) {
	const depth = 3000
	tr := New()
	defer tr.Close()
	for r, i := Root, 0; i < depth; i++ {
		r, _ = tr.Insert(r, []byte("d"), nil, nil, &Meta{})
	}
	visited := 0
	for range tr.Walk([]byte("/"), []byte(strings.Repeat("/d", 1000))) {
		visited++
	}
	if visited != depth-1000 || tr.Descendants(Root) != depth {
		t.Errorf("visited %d of %d descendants", visited, tr.Descendants(Root))
	}
}

func TestReadsAllocateNothingAndNodesAreSmall(t *testing.T) {
	const count = 50000
	tr, paths := filled(count)
	defer tr.Close()
	if allocs := testing.AllocsPerRun(100, func() { tr.Data(tr.Find(paths[7])) }); allocs != 0 {
		t.Errorf("a read allocates %v times", allocs)
	}
	if perNode := tr.ResidentBytes() / count; perNode > 216 {
		t.Errorf("a node takes %d bytes", perNode)
	}
}

func TestSimilarNamesSpreadOverTheIndex(t *testing.T) {
	const count = 150
	tr := New()
	defer tr.Close()
	for i := range count {
		parent, _ := tr.Insert(Root, fmt.Append(nil, i), nil, nil, &Meta{})
		for j := range count {
			tr.Insert(parent, fmt.Append(nil, j), nil, nil, &Meta{})
		}
	}
	probes := 0
	for i := range tr.buckets.Len() {
		for r, place := *tr.buckets.At(i), 1; r != 0; r, place = tr.node(r).next, place+1 {
			probes += place
		}
	}
	// A random function gives about 1.55.
	if mean := float64(probes) / float64(tr.Len()); mean > 1.8 {
		t.Errorf("a lookup visits %.2f nodes on average", mean)
	}
}
