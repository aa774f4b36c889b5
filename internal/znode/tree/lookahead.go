package tree

import (
	"bytes"

	"github.com/paddock/paddock/wire"
)

// LookaheadPaths is how many paths a Lookahead finds at once.
const LookaheadPaths = 32

// Lookahead finds a group of paths together. A lookup alone waits for three
// cache misses in a row: bucket, node, then name and data. Taking each step for
// the whole group lets the misses overlap.
//
// Call Expect for each path and then Resolve; Find then answers for them, in
// order. The zero value is ready for use.
type Lookahead struct {
	items       [LookaheadPaths]expected
	count, next int
	parents     parents
	removals    uint64
	touched     uint32 // keeps the compiler from dropping the loads
}

type expected struct {
	path, name []byte
	hash       uint32
	parent     Ref
	ref        Ref
}

// Reset forgets the group.
func (l *Lookahead) Reset() { l.count, l.next = 0, 0 }

// Expect adds a path, whose bytes must not change before the next Reset. A full group ignores it.
func (l *Lookahead) Expect(path []byte) {
	if l.count < LookaheadPaths && splittable(path) {
		l.items[l.count].path = path
		l.count++
	}
}

// Resolve finds the expected paths.
func (l *Lookahead) Resolve(t *Tree) {
	const chainAhead, bytesAhead = 8, 192
	items := l.items[:l.count]
	if len(items) < 2 {
		l.count = 0 // a single lookup has nothing to overlap with
		return
	}
	l.removals = t.removals
	for i := range items {
		e := &items[i]
		parentPath, name := wire.SplitPath(e.path)
		parent := l.parents.parent(t, parentPath)
		e.parent, e.name = parent, name
		e.hash = t.hash(parent, name)
	}
	var open [LookaheadPaths]uint8 // the items not yet found, whose chains have more nodes
	for i := range items {
		items[i].ref = *t.bucket(items[i].hash)
		open[i] = uint8(i)
	}
	var touched uint32
	var nodes [LookaheadPaths]*node
	// The loop that misses the cache has no branch that depends on what it loads.
	for round, count := 0, len(items); round < chainAhead && count > 0; round++ {
		for _, i := range open[:count] {
			nodes[i] = t.node(items[i].ref)
			touched += nodes[i].hash + nodes[i].annex
		}
		visited := open[:count]
		count = 0
		for _, i := range visited {
			if n := nodes[i]; n.hash != items[i].hash && n.next != 0 {
				items[i].ref = n.next
				open[count] = i
				count++
			}
		}
	}
	var texts [LookaheadPaths][]byte
	found := 0
	for i := range items {
		e := &items[i]
		if n := nodes[i]; n.hash != e.hash || n.parent != e.parent || n.nameLen == 0 {
			e.ref = 0
		} else {
			texts[found] = t.arena.Bytes(n.text, min(int(n.nameLen)+n.dataBytes(), bytesAhead))
			found++
		}
	}
	for _, text := range texts[:found] {
		touched += uint32(text[0]) + uint32(text[len(text)/2]) + uint32(text[len(text)-1])
	}
	l.touched = touched
}

// Find is t.Find, and quick if path is the very slice that was expected.
func (l *Lookahead) Find(t *Tree, path []byte) Ref {
	for i := l.next; i < l.count; i++ {
		e := &l.items[i]
		if len(path) != len(e.path) || &path[0] != &e.path[0] {
			continue
		}
		l.next = i + 1
		// A node that was absent may have been created since, and a removed one's Ref may be reused.
		if e.ref != 0 && l.removals == t.removals && bytes.Equal(t.Name(e.ref), e.name) {
			return e.ref
		}
		break
	}
	return l.parents.find(t, path)
}

// Parent is t.Find for a path that is likely to be asked for again.
func (l *Lookahead) Parent(t *Tree, path []byte) Ref { return l.parents.parent(t, path) }
