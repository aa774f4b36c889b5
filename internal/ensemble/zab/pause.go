package zab

import "time"

// longestTickGap is in heartbeats.
const longestTickGap = 3

// Tick sets the time. The caller steps the node ten times per timeout, so a
// longer gap is a pause or a long step, in which the node heard neither its peers
// nor its disk. That time is not held against them.
func (n *Node) Tick(now time.Time) {
	paused := now.Sub(n.now) - longestTickGap*n.cfg.Timeout/heartbeatsPerTimeout
	n.now = now
	if paused <= 0 {
		return
	}
	excuse := func(since *time.Time) { *since = since.Add(paused) }
	for _, p := range n.peers {
		excuse(&p.heardAt)
		excuse(&p.linkedAt)
	}
	for i := range n.disk {
		excuse(&n.disk[i].since)
	}
	excuse(&n.following.lagSince)
	excuse(&n.leading.quorumAt)
	excuse(&n.startedAt)
}

// Heard reports that bytes have come from a peer, though not yet a whole message.
func (n *Node) Heard(from uint64) {
	if p := n.peer(from); p != nil {
		p.heardAt = n.now
	}
}
