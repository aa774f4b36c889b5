package zab

import "time"

// election is only a hint: discovery stays safe whatever it picks.
type election struct {
	electable  bool
	retired    bool
	orphanedAt time.Time
	// followAfter delays the next attempt after a refused batch or snapshot, which the leader would send again at once.
	followAfter time.Time

	failedDiscoveries int // in a row
	standAfter        time.Time

	// A leader that resigned recommends a successor for a while.
	successor      uint64
	successorUntil time.Time
}

// Retire keeps a server that is about to stop from leading again. It still votes.
func (n *Node) Retire() { n.election.retired = true }

// willing reports whether the disk works and the rank is settled, so that the node may take part in an election.
func (n *Node) willing() bool { return !n.diskStalled() && !n.installing() && !n.Halted() }

// Blank reports whether the server has neither data nor a promise.
func (n *Node) Blank() bool { return n.promise.AcceptedEpoch == 0 && n.log.last == 0 }

// elect picks whom to follow, and stands for leader once a quorum picks this node.
func (n *Node) elect() {
	n.trustIfFounding()
	n.election.electable = n.electable()
	target, ok := n.choose()
	if ok != n.hasTarget || ok && target != n.target {
		n.target, n.hasTarget = target, ok
		n.attempt++
	}
	supports := func(p *peer) bool { return n.mayVote(p) && n.joining(p) }
	mayStand := n.election.electable && !n.now.Before(n.election.standAfter)
	if ok && target == n.cfg.ID && mayStand && n.elects(supports) {
		n.discover()
	}
}

// backOff delays a candidate that keeps failing. Two that cannot hear each other
// could otherwise take the voters from each other in turn, for ever.
func (n *Node) backOff() {
	const undelayedFailures = 3 // an ordinary election has a failure or two, and must stay fast
	n.election.failedDiscoveries++
	if n.election.failedDiscoveries > undelayedFailures {
		wait := 1 + n.cfg.Rand.Int64N(int64(n.cfg.Timeout/4))
		n.election.standAfter = n.now.Add(time.Duration(wait))
	}
}

// votersExcept returns the other voters that are unreachable or fail ok.
func (n *Node) votersExcept(ok func(*peer) bool) (ids []uint64) {
	for _, id := range n.Members().Voters() {
		if p := n.peer(id); id != n.cfg.ID && (p == nil || !n.reachable(p) || !ok(p)) {
			ids = append(ids, id)
		}
	}
	return ids
}

// quorum reports whether this node and the peers that pass ok are a quorum.
func (n *Node) quorum(ok func(*peer) bool) bool {
	return n.Members().HasQuorum(func(id uint64) bool {
		if id == n.cfg.ID {
			return true
		}
		p := n.peer(id)
		return p != nil && ok(p)
	})
}

// credits reports whether a peer's rank shows all that it has ever acknowledged, a doubtful batch aside.
func (n *Node) credits(p *peer) bool {
	return n.trusts(p) && !lateSeed(p.status.Seeded, p.status.Last, n.log.Ensemble())
}

// canVote reports whether a peer could count in an election.
func (n *Node) canVote(p *peer) bool {
	return n.reachable(p) && n.credits(p) && !n.tooOld(p) && p.status.Willing
}

// mayVote reports whether a peer is free to vote for this node now.
func (n *Node) mayVote(p *peer) bool {
	return n.canVote(p) && p.status.Role == Looking && p.status.Last <= n.log.last
}

// joining reports whether a peer follows this node, or asks to.
func (n *Node) joining(p *peer) bool { return p.status.HasTarget && p.status.Target == n.cfg.ID }

// electable reports whether this node may stand, and could get the votes.
func (n *Node) electable() bool {
	// A server that an uncommitted change removes may be the only one that can commit it.
	// Each later epoch logs the new membership again, so look at all that are not yet applied.
	voter := n.Members().IsVoter(n.cfg.ID)
	for _, logged := range n.log.sets {
		voter = voter || logged.set.IsVoter(n.cfg.ID)
	}
	if !voter || n.election.retired || !n.trusted || !n.willing() {
		return false
	}
	if n.outnumbered() || n.listening() || len(n.awaitedEmpty()) > 0 {
		return false
	}
	if n.awaitsListed() || n.awaitsThirdVoter() || n.overtaker() != nil {
		return false
	}
	if n.now.Before(n.election.successorUntil) && n.election.successor != n.cfg.ID {
		return false
	}
	// Founding waits until all are trusted, or a crash in its midst could leave too few who are.
	isTrusted := func(p *peer) bool { return p.status.Trusted }
	if n.Blank() && !n.cfg.Initialize && len(n.votersExcept(isTrusted)) > 0 {
		return false
	}
	return n.elects(n.mayVote)
}

// choose prefers a leader, then a resigned leader's successor, then the best electable server.
func (n *Node) choose() (uint64, bool) {
	if !n.willing() || n.now.Before(n.election.followAfter) {
		return 0, false
	}
	if p := n.bestLeader(); p != nil {
		return p.id, true
	}
	if !n.trusted {
		return 0, false
	}
	if id, ok := n.successor(); ok {
		return id, true
	}
	best, rank := n.cfg.ID, n.log.last
	ok := n.election.electable
	for _, p := range n.peers {
		s := &p.status
		eligible := n.reachable(p) && !n.tooNew(p) && s.Electable && s.Last >= n.log.last
		better := !ok || s.Last > rank || s.Last == rank && p.id > best
		if eligible && better {
			best, rank = p.id, s.Last
			ok = true
		}
	}
	return best, ok
}

// bestLeader returns the peer with the highest epoch that leads, or may with this node's promise.
func (n *Node) bestLeader() (best *peer) {
	for _, p := range n.peers {
		s := &p.status
		// A candidate in doubt needs even an untrusted promise. A founder needs this server to stay blank.
		helps := n.trusted && s.Last >= n.log.last || !n.trusted && s.Last > 0
		usable := s.Role == Leading || s.Role == Discovering && helps
		later := best == nil || s.AcceptedEpoch >= best.status.AcceptedEpoch
		if usable && later && n.reachable(p) && !n.tooNew(p) {
			best = p
		}
	}
	return best
}

// successor returns the server that a resigned leader recommends, if this node can follow it.
func (n *Node) successor() (uint64, bool) {
	id, ok := n.election.successor, n.now.Before(n.election.successorUntil)
	for _, p := range n.peers {
		if !ok && p.status.HasSuccessor && n.reachable(p) {
			id, ok = p.status.Successor, true
		}
	}
	if !ok || id == n.cfg.ID {
		return id, ok
	}
	p := n.peer(id)
	if p == nil || !n.reachable(p) || !p.status.Willing {
		return id, false
	}
	return id, p.status.Role == Following || p.status.Last >= n.log.last
}
