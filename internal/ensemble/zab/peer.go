package zab

import (
	"cmp"
	"slices"
	"time"
)

// heartbeatsPerTimeout is how many heartbeats a peer must miss to be lost.
const heartbeatsPerTimeout = 10

// peer is another server, for as long as one link to it lasts.
type peer struct {
	id       uint64
	status   Status
	linkedAt time.Time
	heardAt  time.Time
	told     Status
	toldAt   time.Time
	follower *follower // set while it follows this node, or asks to
	refused  bool      // the warning that it is too old has been logged

	// pinned is the zxid from which its catch-up reads the files. It outlasts an
	// attempt, since a follower that lags too far joins again and needs the same files.
	pinned int64
	hasPin bool

	notice     []byte // the latest that it has sent
	toldNotice uint64 // the number of the last notice that it was sent
}

func (n *Node) findPeer(id uint64) (int, bool) {
	return slices.BinarySearchFunc(n.peers, id, func(p *peer, id uint64) int { return cmp.Compare(p.id, id) })
}

func (n *Node) peer(id uint64) *peer {
	for _, p := range n.peers {
		if p.id == id {
			return p
		}
	}
	return nil
}

// LinkUp reports a new link to a peer.
func (n *Node) LinkUp(id uint64) {
	n.LinkDown(id)
	i, _ := n.findPeer(id)
	n.peers = slices.Insert(n.peers, i, &peer{id: id, linkedAt: n.now})
}

// LinkDown reports that the link to a peer has ended.
func (n *Node) LinkDown(id uint64) {
	i, ok := n.findPeer(id)
	if !ok {
		return
	}
	n.work.dropSends(id)
	n.dropFollower(n.peers[i])
	n.peers = slices.Delete(n.peers, i, i+1)
	if n.hasTarget && n.target == id {
		if n.role == Following {
			n.look("the link to the leader closed", n.now)
		}
		n.hasTarget = false
	}
}

func (n *Node) hears(p *peer) bool { return n.now.Sub(p.heardAt) <= n.cfg.Timeout }

// reachable reports whether messages lately went both ways to a server of this ensemble.
func (n *Node) reachable(p *peer) bool {
	return p.status.HearsYou && n.hears(p) && !n.foreign(p)
}

// foreign reports whether a peer's data has another origin. Imported or restored
// data has no ensemble id yet, so it is foreign to any ensemble that is behind its
// zxid. Otherwise a restore on one member would win the election and overwrite the rest.
func (n *Node) foreign(p *peer) bool {
	switch ours, theirs := n.log.Ensemble(), p.status.Ensemble; {
	case ours != 0 && theirs != 0:
		return ours != theirs
	case ours != 0:
		return p.status.Seeded > n.log.last
	default:
		return theirs != 0 && n.seeded() > p.status.Last
	}
}

// seeded returns the zxid of an import or a restore that no leader has adopted, or 0.
func (n *Node) seeded() int64 {
	if n.log.provisional() {
		return n.log.applied
	}
	return 0
}

func (n *Node) onStatus(p *peer, m *Message) {
	p.status = m.Status
	s := &p.status
	n.Claim(p.id, s.Ensemble)
	leadsEpoch := s.Role >= Discovering && s.AcceptedEpoch == n.promise.AcceptedEpoch
	if n.role == Following && p.id == n.target && !leadsEpoch {
		n.look("the leader stepped down", n.now)
	}
	joining := n.joining(p)
	if p.follower != nil && (!joining || s.Attempt != p.follower.attempt) {
		n.dropFollower(p)
	}
	if joining && s.Role == Following && p.follower == nil {
		n.sendBulk(p, &Message{Kind: KindDismiss, Attempt: s.Attempt})
	}
}

// announce sends the node's status to each peer that has not had it lately.
func (n *Node) announce() {
	if len(n.peers) == 0 {
		return
	}
	status := Status{
		Role:          n.role,
		AcceptedEpoch: n.promise.AcceptedEpoch,
		Ensemble:      n.log.Ensemble(),
		Seeded:        n.seeded(),
		Attempt:       n.attempt,
		Target:        n.target,
		HasTarget:     n.hasTarget,
		Successor:     n.election.successor,
		HasSuccessor:  n.now.Before(n.election.successorUntil),
		Trusted:       n.trusted,
		Willing:       n.willing(),
		Electable:     n.role == Looking && n.election.electable,
		Extras:        Extras{Known: n.cfg.Known, Level: n.Level(), Doubt: n.promise.Doubt, Folder: n.folder},
	}
	// Only elections read Last. Outside them it stays fixed, or each write would cause a status message.
	status.Last = n.log.last
	if n.role == Following || n.role == Leading {
		status.Last = n.epochStart()
	}
	for _, p := range n.peers {
		status.HearsYou = n.hears(p)
		if status != p.told || n.now.Sub(p.toldAt) >= n.cfg.Timeout/heartbeatsPerTimeout {
			p.told, p.toldAt = status, n.now
			n.work.send(p.id, Heartbeat, &Message{Kind: KindStatus, Status: status})
		}
	}
}
