package watch

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/paddock/paddock/wire"
)

type key struct {
	owner int
	path  string
}

// naiveFire looks at every watch there is.
func naiveFire(model map[key]Kinds, path string, event wire.EventType) []int {
	reached := map[int]bool{}
	for k, kinds := range model {
		var hit Kinds
		if k.path == path {
			hit |= Persistent
			if event != wire.NodeChildrenChanged {
				hit |= Data
			}
			if event == wire.NodeChildrenChanged || event == wire.NodeDeleted {
				hit |= Children
			}
		}
		if event != wire.NodeChildrenChanged && wire.IsWithin([]byte(path), []byte(k.path)) {
			hit |= Recursive
		}
		if kinds&hit != 0 {
			reached[k.owner] = true
			model[k] &^= hit & (Data | Children)
		}
	}
	return slices.Sorted(maps.Keys(reached))
}

func TestTableMatchesANaiveModel(t *testing.T) {
	paths := []string{"/", "/a", "/b", "/ab", "/a/b", "/a/b/c"}
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var table Table[int]
		watchers, model := []*Watcher[int]{{Owner: 0}, {Owner: 1}, {Owner: 2}}, map[key]Kinds{}
		for range 500 {
			w, path, kinds := watchers[rng.IntN(3)], paths[rng.IntN(len(paths))], Kinds(1)<<rng.IntN(4)
			k := key{w.Owner, path}
			switch choice := rng.IntN(20); {
			case choice < 9:
				table.Add(w, []byte(path), kinds)
				model[k] |= kinds
			case choice < 12:
				table.Remove(w, []byte(path), kinds)
				model[k] &^= kinds
			case choice < 13:
				limit := 1 + rng.IntN(3)
				for left, _ := w.Paths(); left > 0; left -= limit {
					if removed := table.RemoveSome(w, limit); removed != min(left, limit) {
						t.Fatalf("seed %d: removed %d of %d paths, with a limit of %d", seed, removed, left, limit)
					}
				}
				maps.DeleteFunc(model, func(k key, _ Kinds) bool { return k.owner == w.Owner })
			default:
				event := wire.EventType(1 + rng.IntN(4))
				var got []int
				table.Fire([]byte(path), event, func(owner int) { got = append(got, owner) })
				slices.Sort(got)
				if want := naiveFire(model, path, event); !slices.Equal(got, want) {
					t.Fatalf("seed %d: %v on %s reached %v, want %v", seed, event, path, got, want)
				}
			}
			maps.DeleteFunc(model, func(_ key, kinds Kinds) bool { return kinds == 0 })
			if table.Len() != len(model) || table.Has(w, []byte(path), kinds) != (model[k]&kinds != 0) {
				t.Fatalf("seed %d: the table has %d watches, and the model is %v", seed, table.Len(), model)
			}
		}
	}
}

// A simulator's seed replays only if the watches that are left after each step are the same in every run.
func TestRemoveSomeTakesTheLatestPaths(t *testing.T) {
	var table Table[int]
	var w Watcher[int]
	for i := range byte(100) {
		table.Add(&w, []byte{'/', i}, Data)
	}
	table.RemoveSome(&w, 50)
	for i := range byte(100) {
		if kept := table.Has(&w, []byte{'/', i}, Data); kept != (i < 50) {
			t.Fatalf("path %d is kept: %v", i, kept)
		}
	}
}
