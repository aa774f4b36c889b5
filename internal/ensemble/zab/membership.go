package zab

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// MembersTxn returns the transaction that replaces old with next. If the members differ, they get the version.
func MembersTxn(old, next member.Set, version int64) txn.Txn {
	t := txn.Txn{Kind: txn.SetMembers}
	next.Version = old.Version
	if !bytes.Equal(old.Text(), next.Text()) {
		next.Version = version
		t.Changes = []txn.Change{ConfigChange(next)}
	}
	t.Members = next.Append(nil)
	return t
}

// membersTxn is MembersTxn for this leader's own change at zxid.
func (n *Node) membersTxn(next member.Set, zxid int64) txn.Txn {
	old := n.log.Members()
	if !n.cfg.Static && (old.Standalone() || old.Growing()) && !next.SameRoles(n.cfg.Listed) {
		return MembersTxn(old, next, 0) // version 0 marks a set as Growing
	}
	return MembersTxn(old, next, zxid)
}

// ConfigChange returns the change that shows set in member.ConfigPath.
func ConfigChange(set member.Set) txn.Change {
	return txn.Change{
		Op:       wire.OpSetData,
		WantStat: true,
		Path:     []byte(member.ConfigPath),
		Data:     set.Text(),
		Version:  -1,
	}
}

// MembersIn returns the membership of a batch that SetsMembers.
func MembersIn(b txn.Batch) (member.Set, error) {
	var t txn.Txn
	txns := b.Txns()
	if !txns.Next(&t) {
		return member.Set{}, txn.ErrMalformed
	}
	return member.Decode(t.Members)
}

// updatedMembers returns set with the level that all know, and with the folders
// of this leader and its followers on record.
func (n *Node) updatedMembers(set member.Set) (next member.Set, changed bool) {
	if set.Level < n.cfg.Known {
		level := n.commonLevel()
		changed = level > set.Level
		set.Level = max(set.Level, level)
	}
	if set.Level < member.LevelFolders {
		return set, changed
	}
	record := func(server uint64, folder member.Folder) {
		if recorded, _ := set.FolderOf(server); folder.ID != 0 && folder != recorded {
			set = set.WithRecord(member.Record{Server: server, Folder: folder})
			changed = true
		}
	}
	record(n.cfg.ID, n.folder)
	for _, p := range n.peers {
		// A displaced folder must first know that it is untrusted, or its record would make it count.
		if f := p.follower; f != nil && f.phase != invited && (!p.status.Trusted || !n.displaced(p)) {
			record(p.id, p.status.Folder)
		}
	}
	return set, changed
}

// updateMembers proposes a rise of the level and the records that are due, or else what the files ask for.
func (n *Node) updateMembers() {
	if !n.log.MembersSettled() || !n.CanPropose() {
		return
	}
	old := n.log.Members()
	next, changed := n.updatedMembers(old)
	if !changed {
		next, changed = n.stepToListing()
	}
	if !changed && n.ownListing() != nil {
		next = n.withoutWildcards(old)
		changed = !slices.Equal(next.Members, old.Members)
	}
	if !changed {
		return
	}
	t := n.membersTxn(next, n.log.last+1)
	n.Propose(t.Append(nil), 1, true)
	if !next.SameRoles(old) {
		n.cfg.Logger.Info("changing the membership, as the server.N lines ask", "voters", next.Voters())
	}
}
