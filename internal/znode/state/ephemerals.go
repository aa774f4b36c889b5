package state

import (
	"iter"
	"maps"
	"slices"

	"github.com/paddock/paddock/internal/znode/tree"
)

// EphemeralCount returns the number of ephemeral nodes.
func (s *State) EphemeralCount() int { return s.ephemeralCount }

// EphemeralOwners returns the sorted ids of the sessions that have ephemeral nodes.
func (s *State) EphemeralOwners() []int64 { return slices.Sorted(maps.Keys(s.ephemerals)) }

// Ephemerals returns a session's ephemeral nodes, in the order of their references.
// Their paths can add up to far more than the tree, which holds a parent's name once.
func (s *State) Ephemerals(id int64) []tree.Ref { return slices.Sorted(maps.Keys(s.ephemerals[id])) }

// EphemeralPath returns a copy of the path of r, or nil if r is no longer an ephemeral of the session.
func (s *State) EphemeralPath(id int64, r tree.Ref) []byte {
	if _, ok := s.ephemerals[id][r]; !ok {
		return nil
	}
	return s.Tree.AppendPath(nil, r)
}

// EphemeralPaths yields a copy of each path of [State.Ephemerals]. The loop may delete the node at hand.
func (s *State) EphemeralPaths(id int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, r := range s.Ephemerals(id) {
			if !yield(s.EphemeralPath(id, r)) {
				return
			}
		}
	}
}
