package zab

import (
	"fmt"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// Level returns the feature level of the newest membership in the log. Every
// server that this one leads knows that level, so a leader may use it at once.
func (n *Node) Level() member.Level { return n.log.Members().Level }

// commonLevel returns the highest level that all members and followers are seen to know.
func (n *Node) commonLevel() member.Level {
	level := n.cfg.Known
	for _, m := range n.Members().Members {
		if m.ID == n.cfg.ID {
			continue
		}
		p := n.peer(m.ID)
		if p == nil || !n.reachable(p) {
			return member.LevelBase
		}
		level = min(level, p.status.Known)
	}
	for _, p := range n.peers {
		if p.follower != nil {
			level = min(level, p.status.Known)
		}
	}
	return level
}

// bothKnow reports whether this build and a peer's know a level, whatever the ensemble's is.
func (n *Node) bothKnow(p *peer, level member.Level) bool {
	return min(n.cfg.Known, p.status.Known) >= level
}

// tooOld reports whether a peer could not read this node's log.
func (n *Node) tooOld(p *peer) bool { return p.status.Known < n.Level() }

// tooNew reports whether this node could not read a peer's log.
func (n *Node) tooNew(p *peer) bool { return p.status.Level > n.cfg.Known }

// refuseOld says why a peer is not invited, which a build of LevelBase cannot say itself.
func (n *Node) refuseOld(p *peer) {
	if !p.refused {
		p.refused = true
		n.cfg.Logger.Warn("a server is too old to join: upgrade it",
			"peer", p.id, "itsLevel", p.status.Known, "ensembleLevel", n.Level())
	}
}

// levelObstacle says that this build is too old for the ensemble, if it is.
func (n *Node) levelObstacle() string {
	for _, p := range n.peers {
		if n.reachable(p) && n.tooNew(p) {
			const format = "the ensemble is at feature level %d, and this build knows only level %d: upgrade it"
			return fmt.Sprintf(format, p.status.Level, n.cfg.Known)
		}
	}
	return ""
}

// storeLevel must come before the files get anything of a higher level. A build
// that is too old then refuses the folder, and does not take it for damaged.
func (n *Node) storeLevel(level member.Level) {
	if level != n.promise.Level {
		p := n.promise
		p.Level = level
		n.savePromise(p)
	}
}
