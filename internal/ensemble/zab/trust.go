package zab

import (
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

// A server counts in a quorum only if it has forgotten no promise or acknowledgement.
//
// An empty folder knows that it may have, and is untrusted. A folder that was
// replaced, or an old copy, cannot know, so the membership records each server's
// folder. A new folder is trusted only once its record has committed without it.
// Every later quorum then has a voter with that record, and so has its candidate.

// trusts reports whether a peer may count in this node's quorums.
func (n *Node) trusts(p *peer) bool { return p.status.Trusted && !n.displaced(p) }

// displaced reports whether the log records another folder for a peer, or a later state of its folder.
func (n *Node) displaced(p *peer) bool {
	recorded, found := n.log.Members().FolderOf(p.id)
	return found && !p.status.Folder.Continues(recorded)
}

// lateSeed reports whether a server holds only an import or a restore, though
// the ensemble has begun. It may have been a voter, and been seeded again.
func lateSeed(seeded, last int64, ensemble uint64) bool {
	return seeded != 0 && last == seeded && ensemble != 0
}

// distrust makes this folder start again as an untrusted one, under a new identity.
func (n *Node) distrust(reason string) {
	n.cfg.Logger.Warn("this server counts in no quorum until it has caught up", "reason", reason)
	n.trusted = false
	n.folder = member.Folder{}
	p := n.promise
	p.Trusted = false
	p.Folder = member.Folder{}
	n.savePromise(p)
}

// awaitsRecord reports whether a follower's folder must be recorded before it can be trusted.
func (n *Node) awaitsRecord(p *peer) bool {
	recorded, found := n.log.Members().FolderOf(p.id)
	return n.Level() >= member.LevelFolders && (!found || recorded != p.status.Folder)
}

// readmit lets an untrusted follower count in quorums, once that is safe.
func (n *Node) readmit(p *peer) {
	switch f := p.follower; {
	case p.status.Trusted || f.trustSent:
	case n.awaitsRecord(p):
		f.trustAt = 0
	case f.trustAt == 0:
		if n.CanPropose() {
			n.Propose(new(txn.Txn).Append(nil), 1, false)
			f.trustAt = n.log.last
		}
	case min(n.log.commit, f.acked) >= f.trustAt:
		f.trustSent = true
		n.toFollower(p, Message{Kind: KindTrust})
	}
}
