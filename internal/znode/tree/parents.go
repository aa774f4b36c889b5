package tree

import (
	"bytes"
	"encoding/binary"

	"github.com/paddock/paddock/wire"
)

// parents remembers a few recent parents by path, since lookups cluster under
// few of them.
type parents struct {
	tree    *Tree
	entries [1 << parentBits]knownParent
}

const parentBits = 7

type knownParent struct {
	removals uint64 // the tree's count when the entry was made
	ref      Ref
	length   uint32
	path     [112]byte
}

func (p *parents) find(t *Tree, path []byte) Ref {
	if !splittable(path) {
		return t.Find(path)
	}
	parentPath, name := wire.SplitPath(path)
	if parent := p.parent(t, parentPath); parent != 0 {
		return t.Child(parent, name)
	}
	return 0
}

// splittable reports whether looking up the parent and then the name finds what Find(path) would.
func splittable(path []byte) bool { return len(path) > 1 && path[0] == '/' && path[1] != '/' }

func (p *parents) parent(t *Tree, path []byte) Ref {
	if len(path) < 8 || len(path) > len(p.entries[0].path) {
		return t.Find(path)
	}
	if p.tree != t {
		*p = parents{tree: t}
	}
	// A weak hash will do: a collision costs only the ordinary lookup.
	tail := binary.LittleEndian.Uint64(path[len(path)-8:])
	middle := binary.LittleEndian.Uint64(path[(len(path)-8)/2:])
	e := &p.entries[(tail^middle>>3)*0x9e3779b97f4a7c15>>(64-parentBits)]
	if e.ref == 0 || e.removals != t.removals || !bytes.Equal(e.path[:e.length], path) {
		e.ref = t.Find(path)
		e.removals = t.removals
		e.length = uint32(copy(e.path[:], path))
	}
	return e.ref
}
