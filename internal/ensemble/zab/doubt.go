package zab

import (
	"slices"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

// A log whose last write is unreadable was either torn by a crash, or damaged
// after the server had acknowledged that write. Its server cannot tell which, so
// it is in doubt: its rank may be higher than it says. Its vote shows that a
// candidate lacks no committed write only if that candidate holds all of the
// doubtful epoch, or if every voter has been heard.

// covers reports whether this node's log has all that was committed up to the end of an epoch.
func (n *Node) covers(epoch uint32) bool {
	return epoch < txn.Epoch(n.log.last) || epoch <= n.ledEpoch
}

// elects reports whether this node and the peers that pass votes may make it the leader.
func (n *Node) elects(votes func(*peer) bool) bool {
	// A voter that has lost its data has no write to offer, so there is no use in waiting for its vote.
	heard := func(p *peer) bool { return votes(p) || !n.credits(p) }
	return n.quorum(votes) && (n.sureQuorum(votes) || len(n.votersExcept(heard)) == 0)
}

// sureQuorum reports whether the votes are a quorum without those in doubt.
func (n *Node) sureQuorum(votes func(*peer) bool) bool {
	return n.Members().HasQuorum(func(id uint64) bool {
		if id == n.cfg.ID {
			return n.covers(n.promise.Doubt)
		}
		p := n.peer(id)
		return p != nil && votes(p) && n.covers(p.status.Doubt)
	})
}

// elected reports whether the promises so far make this candidate the leader. Where
// all must be heard, a status is not enough: a voter that said it was untrusted may
// have gained trust since, and acknowledged the doubtful write.
func (n *Node) elected() bool {
	hasPromised := func(p *peer) bool { return p.follower != nil && p.follower.phase == promised }
	votes := func(p *peer) bool { return hasPromised(p) && p.follower.vote }
	return n.elects(votes) && (n.sureQuorum(votes) || len(n.votersExcept(hasPromised)) == 0)
}

// awaitsThirdVoter reports whether two voters must yet give the other servers on record time to
// be heard. The doubtful write may have made one of those a voter, and committed with it alone.
// The wait has an end, since servers that have left for good are on record too.
func (n *Node) awaitsThirdVoter() bool {
	set := n.Members()
	justMet := func(p *peer) bool { return set.IsVoter(p.id) && n.now.Sub(p.linkedAt) < n.cfg.FoundingDelay }
	if len(set.Voters()) != 2 || n.sureQuorum(n.mayVote) || !slices.ContainsFunc(n.peers, justMet) {
		return false
	}
	return slices.ContainsFunc(set.Records, func(r member.Record) bool {
		p := n.peer(r.Server)
		holdsNoMore := p != nil && n.reachable(p) && p.status.Last <= n.log.last
		return !set.IsVoter(r.Server) && !holdsNoMore
	})
}

// endDoubt clears the doubt once the disk has all that a leader had when this server joined it.
func (n *Node) endDoubt(joinPoint int64) {
	if n.promise.Doubt != 0 && n.log.durable >= joinPoint {
		p := n.promise
		p.Doubt = 0
		n.savePromise(p)
	}
}
