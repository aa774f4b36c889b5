package zab

import (
	"fmt"

	"github.com/paddock/paddock/internal/znode/txn"
)

// Halted reports whether the node has found its committed history contradicted.
// It then takes no further part, so that its files stay as they are.
func (n *Node) Halted() bool { return n.haltReason != "" }

const haltRemedy = "Copy this server's folders, and then empty them to rejoin"

func (n *Node) haltContradicted() {
	const format = "leader %d contradicts this server's committed history, which reaches %#x: " +
		"acknowledged writes may be lost. %s"
	n.halt(fmt.Sprintf(format, n.target, n.log.commit, haltRemedy))
}

func (n *Node) halt(reason string) {
	n.cfg.Logger.Error("stopping service", "reason", reason)
	n.haltReason = reason
	n.Counters.Contradictions++
	n.look("the committed history is contradicted", n.now.Add(-n.cfg.Timeout))
}

// Differs reports that a follower's state at zxid is not that of this leader and its
// quorum, as when two leaders have used one epoch. It is halted unless the quorum needs it.
func (n *Node) Differs(id uint64, zxid int64) {
	p := n.peer(id)
	if p == nil || p.follower == nil || p.follower.phase != streaming {
		return
	}
	if n.quorum(func(other *peer) bool { return other != p && n.durableAt(other.id) >= n.epochStart() }) {
		n.contradict(p, zxid)
	}
}

// contradict halts a follower that has committed a zxid which is not in this history, and sends it nothing more.
func (n *Node) contradict(p *peer, zxid int64) {
	n.cfg.Logger.Error("a follower has committed writes that this leader lacks: acknowledged writes may be lost",
		"follower", p.id, "zxid", txn.Hex(zxid))
	n.Counters.Contradictions++
	*p.follower = follower{attempt: p.follower.attempt, phase: contradicted}
	// Zxid 0 is below the follower's commit point, which is what halts it.
	n.toFollower(p, Message{Kind: KindCatchUp, JoinPoint: n.log.last})
}
