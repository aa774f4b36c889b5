package zab

import "iter"

// Neighbour is a peer of this ensemble with which messages lately went both ways.
type Neighbour struct {
	ID      uint64
	Role    Role
	CanVote bool
	Notice  []byte // nil if it has sent none; it never changes
}

// Neighbours yields the peers within reach.
func (n *Node) Neighbours() iter.Seq[Neighbour] {
	return func(yield func(Neighbour) bool) {
		for _, p := range n.peers {
			if !n.reachable(p) {
				continue
			}
			if !yield(Neighbour{ID: p.id, Role: p.status.Role, CanVote: n.canVote(p), Notice: p.notice}) {
				return
			}
		}
	}
}

// CanVote reports whether this server could count in an election.
func (n *Node) CanVote() bool { return n.trusted && n.willing() }

// Progress is a leader's view of one follower.
type Progress struct {
	ID    uint64
	Acked int64
	// Synced says that it has caught up with this epoch's history, and may count in a quorum.
	Synced bool
}

// Followers returns the progress of each follower.
func (n *Node) Followers() (all []Progress) {
	for _, p := range n.peers {
		if f := p.follower; f != nil && n.role == Leading {
			all = append(all, Progress{ID: p.id, Acked: f.acked, Synced: n.IsSynced(p.id)})
		}
	}
	return all
}
