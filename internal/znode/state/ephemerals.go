package state

import (
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/paddock/paddock/internal/znode/tree"
)

// ephemeralIndex orders the ephemeral nodes by owner, then by reference. All
// sessions share one B-tree, so that a session with one node costs one item.
type ephemeralIndex struct {
	nodes  *btree.BTreeG[ownedNode]
	counts map[int64]int // by owner, never 0
}

type ownedNode struct {
	owner int64
	ref   tree.Ref
}

func (a ownedNode) less(b ownedNode) bool {
	return a.owner < b.owner || a.owner == b.owner && a.ref < b.ref
}

func newEphemeralIndex() ephemeralIndex {
	return ephemeralIndex{
		nodes:  btree.NewBTreeGOptions(ownedNode.less, btree.Options{NoLocks: true}),
		counts: map[int64]int{},
	}
}

func (e *ephemeralIndex) add(owner int64, r tree.Ref) {
	e.nodes.Set(ownedNode{owner, r})
	e.counts[owner]++
}

func (e *ephemeralIndex) remove(owner int64, r tree.Ref) {
	e.nodes.Delete(ownedNode{owner, r})
	if left := e.counts[owner] - 1; left > 0 {
		e.counts[owner] = left
	} else {
		delete(e.counts, owner)
	}
}

func (e *ephemeralIndex) has(owner int64, r tree.Ref) bool {
	_, found := e.nodes.Get(ownedNode{owner, r})
	return found
}

// EphemeralCount returns the number of ephemeral nodes.
func (s *State) EphemeralCount() int { return s.ephemerals.nodes.Len() }

// EphemeralCountOf returns the number of a session's ephemeral nodes.
func (s *State) EphemeralCountOf(session int64) int { return s.ephemerals.counts[session] }

// EphemeralsAfter yields, in rising order, a session's ephemeral nodes whose
// references follow after. An after of 0 yields them all.
func (s *State) EphemeralsAfter(session int64, after tree.Ref) iter.Seq[tree.Ref] {
	return func(yield func(tree.Ref) bool) {
		s.ephemerals.nodes.Ascend(ownedNode{session, after}, func(n ownedNode) bool {
			return n.owner == session && (n.ref == after || yield(n.ref))
		})
	}
}

// EphemeralOwners returns the sorted ids of the sessions that have ephemeral nodes.
func (s *State) EphemeralOwners() []int64 { return slices.Sorted(maps.Keys(s.ephemerals.counts)) }

// EphemeralPaths yields a copy of the path of each of a session's ephemerals. The loop may delete the node at hand.
func (s *State) EphemeralPaths(id int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, r := range slices.Collect(s.EphemeralsAfter(id, 0)) {
			if !yield(s.Tree.AppendPath(nil, r)) {
				return
			}
		}
	}
}
