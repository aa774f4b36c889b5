package zab

import (
	"bytes"
	"iter"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// A notice is what the caller tells every peer about its server, whoever leads.
// The protocol only carries it, and no decision of a node depends on one.

// notice is the caller's latest. Its number rises with each change.
type notice struct {
	body   []byte
	number uint64
}

// SetNotice replaces the notice. Each peer that can read it gets it at the next Flush, or when its link comes up.
func (n *Node) SetNotice(body []byte) {
	if !bytes.Equal(body, n.notice.body) {
		n.notice = notice{body, n.notice.number + 1}
	}
}

func (n *Node) sendNotices() {
	for _, p := range n.peers {
		if p.toldNotice != n.notice.number && min(n.cfg.Known, p.status.Known) >= member.LevelFolders {
			p.toldNotice = n.notice.number
			n.work.send(p.id, Prompt, &Message{Kind: KindNotice, Body: n.notice.body})
		}
	}
}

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
			if n.reachable(p) && !yield(Neighbour{p.id, p.status.Role, n.able(p), p.notice}) {
				return
			}
		}
	}
}

// able reports whether a peer could count in an election.
func (n *Node) able(p *peer) bool {
	return n.reachable(p) && n.credits(p) && !n.tooOld(p) && p.status.Willing
}

// CanVote reports whether this server could count in an election.
func (n *Node) CanVote() bool { return n.trusted && n.willing() }

// Blank reports whether the server has neither data nor a promise.
func (n *Node) Blank() bool { return n.blank() }

// NeedsOperator reports whether the Obstacle is one that waiting will not remove.
func (n *Node) NeedsOperator() bool {
	return n.Halted() || n.levelObstacle() != "" || n.restoredAlone() || n.outnumbered()
}

// DiskWait returns how long the oldest unfinished disk operation has taken. It
// leaves out an install, whose time grows with the tree.
func (n *Node) DiskWait() time.Duration {
	if len(n.disk) == 0 || n.disk[0].installs {
		return 0
	}
	return n.now.Sub(n.disk[0].since)
}
