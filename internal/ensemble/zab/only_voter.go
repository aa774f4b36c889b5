package zab

import (
	"fmt"
	"slices"

	"github.com/paddock/paddock/internal/znode/txn"
)

// A server whose log names no other voter needs no vote, so no record of folders
// can stop it. Its folder may be a copy from before the ensemble grew. Only the
// other servers can show that: they have an epoch that it never promised.

func (n *Node) isOnlyVoter() bool { return n.quorum(func(*peer) bool { return false }) }

// awaitsListed reports whether the only voter must yet give the other listed voters time to be heard.
func (n *Node) awaitsListed() bool {
	if n.now.Sub(n.startedAt) >= n.cfg.FoundingDelay || !n.isOnlyVoter() {
		return false
	}
	return slices.ContainsFunc(n.cfg.Listed.Voters(), func(id uint64) bool {
		p := n.peer(id)
		return id != n.cfg.ID && (p == nil || !n.reachable(p))
	})
}

// overtaker returns a peer which shows that the ensemble has gone on without its only voter, or nil.
func (n *Node) overtaker() *peer {
	for _, p := range n.peers {
		sameEnsemble := p.status.Ensemble != 0 && p.status.Ensemble == n.log.Members().Ensemble
		if n.isAhead(p) && sameEnsemble && n.reachable(p) && n.isOnlyVoter() {
			return p
		}
	}
	return nil
}

// isAhead reports whether a peer has been in an epoch that this node never promised, or wins a tie of two leaders.
func (n *Node) isAhead(p *peer) bool {
	s := &p.status
	epoch := n.promise.AcceptedEpoch
	if s.Role == Leading {
		// Two copies may lead in one epoch, and one of them can stay.
		winsTie := n.role == Leading && s.AcceptedEpoch == epoch && p.id > n.cfg.ID
		return s.AcceptedEpoch > epoch || winsTie
	}
	// A copy of this folder may have had epochs of its own, as a standalone server.
	return txn.Epoch(s.Last) > epoch && s.Folder.ID != n.folder.ID
}

func overtakenObstacle(p *peer) string {
	const format = "the data names no other voter, but the ensemble of server %d has gone on without it: " +
		"this folder is an old copy"
	return fmt.Sprintf(format, p.id)
}

// haltOvertaken stops a leader whose writes since its start are on a history of their own.
func (n *Node) haltOvertaken(p *peer) {
	n.halt(overtakenObstacle(p) + ". It has served, so acknowledged writes may be lost. " + haltRemedy)
}
