package tree

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/paddock/paddock/wire"
)

func TestQuickLookupsAgreeWithFindWhileTheTreeChanges(t *testing.T) {
	paths := []string{"", "/", "//", "//a", "a/b", "/long-parent-0/", "/long-parent-0//1", "/long-parent-0/1/"}
	for i := range 3 {
		paths = append(paths, fmt.Sprint("/long-parent-", i))
		for j := range 3 {
			paths = append(paths, fmt.Sprint("/long-parent-", i, "/", j), fmt.Sprint("/long-parent-", i, "/", j, "/leaf"))
		}
	}
	var ahead Lookahead // shared by the trees, as after a snapshot is installed
	for seed := range uint64(20) {
		rng, tree := rand.New(rand.NewPCG(seed, 0)), New()
		pick := func() []byte { return []byte(paths[rng.IntN(len(paths))]) }
		for range 200 {
			group := make([][]byte, 1+rng.IntN(LookaheadPaths+4))
			ahead.Reset()
			for i := range group {
				group[i] = pick()
				ahead.Expect(group[i])
			}
			ahead.Resolve(tree)
			for _, path := range group {
				if changed := pick(); rng.IntN(4) == 0 && len(changed) > 1 && wire.ValidPath(changed) {
					parent, name := wire.SplitPath(changed)
					if r := tree.Find(changed); r != 0 && tree.NumChildren(r) == 0 {
						tree.Remove(r)
					} else if r := tree.Find(parent); r != 0 {
						tree.Insert(r, name, nil, nil, &Meta{})
					}
				}
				if got, want := ahead.Find(tree, path), tree.Find(path); got != want {
					t.Fatalf("seed %d: %q is node %d, not %d", seed, path, want, got)
				}
			}
		}
		tree.Close()
	}
}
