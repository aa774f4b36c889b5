package store

import (
	"errors"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

// StoredMembers returns the newest membership in folders that are not Empty. It
// takes no lock, builds no tree and changes nothing, so their server may be running.
func (o Options) StoredMembers() (member.Set, error) {
	r, found, err := o.loadRecord()
	if err != nil {
		return member.Set{}, err
	}
	if err := (&Store{Options: o, record: r}).checkLogExists(found); err != nil {
		return member.Set{}, err
	}
	zxid, members, err := o.snapshotMembers()
	if err != nil {
		return member.Set{}, err
	}
	err = txnlog.Replay(o.FS, o.LogDir, zxid, func(b txn.Batch) (err error) {
		if !b.SetsMembers() {
			return nil
		}
		var t txn.Txn
		if txns := b.Txns(); !txns.Next(&t) {
			return txn.ErrMalformed
		}
		members, err = member.Decode(t.Members)
		return err
	})
	// To a reader, the end of a log that is being written can look damaged.
	var damage *txnlog.DamageError
	if errors.As(err, &damage) && len(members.Members) > 0 {
		err = nil
	}
	return members, err
}

func (f Folders) snapshotMembers() (zxid int64, members member.Set, err error) {
	all, err := snapshot.List(f.FS, f.DataDir)
	if err != nil || len(all) == 0 {
		return 0, members, err
	}
	members, err = snapshot.Members(f.FS, f.path(all[0].Name))
	return all[0].Zxid, members, err
}
