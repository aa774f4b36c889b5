package tree

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// Only a tree that has outgrown the Go heap gives emptied pages back, so only
// there does the use of a freed string show.
func TestWavesOfChurnInALargeTree(t *testing.T) {
	for seed := range uint64(6) {
		rng, tree := rand.New(rand.NewPCG(seed, 0)), New()
		for i := range 100 {
			tree.Insert(Root, fmt.Append(nil, "ballast", i), make([]byte, 8000), nil, &Meta{})
		}
		parent, _ := tree.Insert(Root, []byte("parent"), nil, nil, &Meta{})
		model := map[string][]byte{}
		value := func() []byte {
			return bytes.Repeat([]byte{byte(rng.Uint32())}, []int{0, 100, 100, 100, rng.IntN(400), rng.IntN(1 << rng.IntN(16))}[rng.IntN(6)])
		}
		for wave, size := range []int{1, 3, 130, 20_000, 700, 2} {
			for i := range size {
				name := fmt.Sprintf("%d-%06d", wave, []int{i, rng.IntN(size)}[seed%2])
				model[name] = value()
				if r, added := tree.Insert(parent, []byte(name), model[name], nil, &Meta{}); !added {
					tree.SetData(r, model[name])
				}
			}
			names := slices.Sorted(maps.Keys(model))
			var listed []string
			for name, r := range tree.Children(parent, nil) {
				listed = append(listed, string(name))
				if !bytes.Equal(tree.Data(r), model[string(name)]) {
					t.Fatalf("seed %d: %s has the wrong data", seed, name)
				}
			}
			if !slices.Equal(listed, names) {
				t.Fatalf("seed %d: wave %d lists %d names of %d", seed, wave, len(listed), len(names))
			}
			if seed%3 == 0 {
				rng.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
			}
			for _, name := range names[:len(names)-wave%2] {
				tree.Remove(tree.Child(parent, []byte(name)))
				delete(model, name)
			}
		}
		tree.Close()
	}
}
