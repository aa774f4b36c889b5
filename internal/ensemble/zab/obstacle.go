package zab

import (
	"fmt"
	"slices"
	"time"
)

// Obstacle says why a server whose Term is 0 cannot serve.
func (n *Node) Obstacle() string {
	unreachable := n.votersExcept(func(*peer) bool { return true })
	switch {
	case n.Halted():
		return n.haltReason
	case n.diskStalled():
		return fmt.Sprintf("the disk has not finished a write in %v", n.DiskWait().Round(time.Second))
	case n.role == Following:
		return fmt.Sprintf("catching up with leader %d", n.target)
	case n.role != Looking:
		return "synchronising a quorum of followers"
	case n.levelObstacle() != "":
		return n.levelObstacle()
	case n.restoredAlone():
		return "the data is restored, but other members still hold the old ensemble's: " +
			"restore them too, or empty this server's folders to rejoin them"
	case n.Claimed():
		return n.claimObstacle()
	case len(n.awaitedEmpty()) > 0:
		const format = "a standalone server's data has a new myid: " +
			"awaiting servers %v, which must start with empty folders"
		return fmt.Sprintf(format, n.awaitedEmpty())
	case n.overtaker() != nil:
		return overtakenObstacle(n.overtaker()) + ". Start the other voters, and it catches up from their leader"
	case n.awaitsListed():
		return "the data names no other voter: listening for the listed ones before leading alone"
	case n.listening() && len(unreachable) == 0:
		return "listening for an existing ensemble before founding one"
	case n.Blank() && len(unreachable) > 0:
		const format = "the data folder is empty: awaiting a leader, or servers %v to found a new ensemble"
		return fmt.Sprintf(format, unreachable)
	case !n.promise.Trusted:
		return "the data folder began empty or outdated: awaiting a leader that a quorum elects without this server"
	case n.elects(n.canVote):
		return "a quorum is within reach: awaiting a leader"
	case n.quorum(n.canVote):
		const format = "a voter's log ended in a write that is torn or damaged, which voters %v may hold: " +
			"start them, empty if their data is lost"
		return fmt.Sprintf(format, n.votersExcept(n.canVote))
	}
	return n.quorumObstacle()
}

func (n *Node) quorumObstacle() string {
	missing := n.votersExcept(n.canVote)
	text := fmt.Sprintf("no quorum: voters %v are unreachable or cannot vote", missing)
	for _, p := range n.peers {
		if n.reachable(p) && p.status.Trusted && !n.credits(p) {
			text += fmt.Sprintf("; server %d runs on a folder that was replaced, copied earlier or seeded again", p.id)
		}
	}
	return text + n.unlistedObstacle(missing)
}

// NeedsOperator reports whether the Obstacle is one that waiting will not remove.
func (n *Node) NeedsOperator() bool {
	return n.Halted() || n.levelObstacle() != "" || n.restoredAlone() || n.outnumbered()
}

// restoredAlone reports whether this server holds restored data while a peer holds another ensemble's.
func (n *Node) restoredAlone() bool {
	return n.seeded() != 0 && slices.ContainsFunc(n.peers, n.foreign)
}
