package zab

import (
	"fmt"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

// leading is the state of a node that is Discovering or Leading.
type leading struct {
	promised bool      // the epoch is on this node's disk
	quorumAt time.Time // when a quorum last followed this node

	round uint64 // a follower that echoes a round confirms that this node still led when it began
	syncs []pendingSync

	resigning    bool
	resignBy     time.Time
	successor    uint64
	hasSuccessor bool
}

func (n *Node) stepLeader(p *peer, m *Message) {
	switch m.Kind {
	case KindAckEpoch:
		n.onAckEpoch(p, m)
	case KindAckSnapshot:
		p.follower.onAckSnapshot(m)
	case KindAck:
		p.follower.onAck(m)
	case KindForward:
		n.work.Forwards = append(n.work.Forwards, Forward{From: p.id, Body: m.Body})
	case KindSyncRequest:
		n.queueSync(p.id, p.follower.attempt, m.Ticket)
	}
}

func (n *Node) flushLeader() {
	if n.outnumbered() {
		n.giveWay()
		return
	}
	if p := n.overtaker(); p != nil && n.role == Leading {
		n.haltOvertaken(p)
		return
	}
	n.admitFollowers()
	if n.role == Discovering {
		n.flushDiscovery()
	}
	if n.role == Looking {
		return
	}
	// A lone voter keeps leading on a stalled disk, since no other server could take over.
	if n.diskStalled() && !n.isOnlyVoter() {
		n.look("the disk is stalled", n.now)
	}
	if n.role != Leading {
		return
	}
	n.advanceCommit()
	n.endDoubt(n.epochStart())
	n.updateMembers()
	n.beginRound()
	for _, p := range n.peers {
		if p.follower != nil {
			n.feed(p)
		}
	}
	n.answerSyncs()
	n.stepDownIfDue()
}

// admitFollowers invites the peers that ask to follow, and drops those gone silent.
func (n *Node) admitFollowers() {
	for _, p := range n.peers {
		switch s := &p.status; {
		case !n.reachable(p):
			n.dropFollower(p)
		case p.follower != nil || !n.joining(p) || s.Role != Looking || !n.leading.promised:
		case n.tooOld(p):
			n.refuseOld(p)
		case s.AcceptedEpoch > n.promise.AcceptedEpoch:
			n.look(fmt.Sprintf("server %d has promised the later epoch %d", p.id, s.AcceptedEpoch), n.now)
			return
		case n.role == Leading || n.Members().IsVoter(p.id):
			n.invite(p)
		}
	}
}

func (n *Node) invite(p *peer) {
	p.follower = &follower{attempt: p.status.Attempt}
	m := Message{Kind: KindNewEpoch}
	// An older copy of a folder must not come to look like the recorded one.
	if n.Level() >= member.LevelFolders && !n.displaced(p) {
		m.Zxid = n.log.last
	}
	n.toFollower(p, m)
}

func (n *Node) dropFollower(p *peer) {
	if p.follower != nil {
		p.follower = nil
		n.work.dropBulk(p.id)
		n.work.Forwards = append(n.work.Forwards, Forward{From: p.id, Lost: true})
	}
}

func (n *Node) toFollower(p *peer, m Message) {
	m.Attempt, m.Epoch = p.follower.attempt, n.promise.AcceptedEpoch
	n.sendBulk(p, &m)
}

// CanPropose reports whether the node is an established leader that takes new transactions.
func (n *Node) CanPropose() bool {
	return n.role == Leading && n.Term() != 0 && !n.leading.resigning &&
		uint32(n.log.last) < n.cfg.CounterLimit && n.Members().IsVoter(n.cfg.ID)
}

// Propose logs count encoded transactions, numbered from Log().Last()+1, and
// sends them at the next Flush. A membership may be proposed only while
// Log().MembersSettled(), and may differ from the last by one voter.
func (n *Node) Propose(txns []byte, count int, members bool) {
	n.propose(txn.Header{First: n.log.last + 1, Count: count, Members: members}, txns)
}

func (n *Node) propose(h txn.Header, txns []byte) {
	h.Prev = n.log.last
	h.Commit = n.log.commit
	h.Time = n.now.UnixMilli()
	if err := n.appendBatch(txn.NewBatch(h, txns)); err != nil {
		panic(fmt.Sprintf("zab: the leader's own batch is invalid: %v", err))
	}
}

// advanceCommit commits the highest zxid of this epoch that a quorum has on disk.
func (n *Node) advanceCommit() {
	try := func(zxid int64) {
		if zxid > n.log.commit && zxid >= n.epochStart() &&
			n.Members().HasQuorum(func(id uint64) bool { return n.durableAt(id) >= zxid }) {
			n.log.commit = zxid
		}
	}
	try(n.log.durable)
	for _, p := range n.peers {
		try(n.durableAt(p.id))
	}
}

// durableAt returns how far a server's disk counts towards a commit: not at all if it is untrusted.
func (n *Node) durableAt(id uint64) int64 {
	if id == n.cfg.ID {
		return n.log.durable
	}
	if p := n.peer(id); p != nil && p.follower != nil && n.trusts(p) {
		return p.follower.acked
	}
	return 0
}

// stepDownIfDue steps down when the quorum is gone or a handover is ready.
func (n *Node) stepDownIfDue() {
	l := &n.leading
	switch {
	case n.quorum(func(p *peer) bool { return p.follower != nil && n.trusts(p) }):
		l.quorumAt = n.now
	case n.quorum(n.mayVote) && n.now.Sub(l.quorumAt) < n.cfg.Timeout:
		// Enough voters are looking for a leader and can reach this one, so give them time to rejoin.
	default:
		lastContact := n.now
		for _, p := range n.peers {
			if !n.reachable(p) {
				lastContact = n.now.Add(-n.cfg.Timeout)
			}
		}
		n.look("the quorum is lost", lastContact)
		return
	}
	switch {
	case uint32(n.log.last) >= n.cfg.CounterLimit && n.Members().IsVoter(n.cfg.ID):
		n.Resign(n.cfg.ID, true)
	case n.log.MembersSettled() && !n.Members().IsVoter(n.cfg.ID):
		n.Resign(0, false)
	}
	if l.resigning {
		n.handOver()
	}
}

// Resign stops proposing, lets what is in flight commit, and steps down in
// favour of successor if named, or else of any voter that has the whole log.
func (n *Node) Resign(successor uint64, named bool) {
	if l := &n.leading; n.role == Leading && !l.resigning {
		l.resigning = true
		l.resignBy = n.now.Add(n.cfg.Timeout)
		l.successor, l.hasSuccessor = successor, named
	}
}

// handOver steps down once a successor has the whole log, or the time for that is up.
func (n *Node) handOver() {
	l := &n.leading
	successor := l.successor
	caughtUp := l.hasSuccessor && n.durableAt(successor) == n.log.last
	for _, id := range n.Members().Voters() {
		if !l.hasSuccessor && id != n.cfg.ID && n.durableAt(id) == n.log.last {
			successor, caughtUp = id, true
		}
	}
	if caughtUp && n.log.applied == n.log.last {
		n.election.successor = successor
		n.election.successorUntil = n.now.Add(n.cfg.Timeout)
	} else if n.now.Before(l.resignBy) {
		return
	}
	n.look("handing over", n.now)
}
