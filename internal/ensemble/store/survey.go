package store

import (
	"errors"
	"slices"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

// Survey is what Open would find.
type Survey struct {
	Empty      bool
	Initialize bool       // the folders are empty, and the operator lets them found an ensemble
	Damage     error      // for which Open would set the data aside
	Members    member.Set // the newest in the data
}

// Survey fails where Open would refuse the folders, though of a snapshot it checks only the
// end. It takes no lock, builds no tree and changes nothing, so their server may be running.
func (o Options) Survey() (Survey, error) {
	found, err := o.surveyOnce()
	if isDamage(err) {
		// To a reader, the end of a log that is being written can look damaged, but not twice in one place.
		first := err
		found, err = o.surveyOnce()
		if isDamage(err) && err.Error() != first.Error() {
			err = nil
		}
	}
	if o.heals(err) {
		return Survey{Damage: err}, nil
	}
	if err != nil {
		return Survey{}, err
	}
	return found, o.checkMembers(found.Members)
}

func (o Options) surveyOnce() (found Survey, err error) {
	r, hasRecord, err := o.loadRecord()
	if err != nil {
		return found, err
	}
	switch r.intent {
	case seeding:
		return found, o.errUnfinishedSeed()
	case installing, settingAside:
		return found, nil // Open will replace the files
	}
	if err := o.checkLayout(r, hasRecord); err != nil {
		return found, err
	}
	found.Empty, err = o.Empty()
	if err != nil {
		return found, err
	}
	if found.Empty {
		names, err := o.FS.List(o.DataDir)
		found.Initialize = slices.Contains(names, initializeName)
		return found, ignoreMissing(err)
	}
	found.Members, err = o.storedMembers()
	return found, err
}

func (f Folders) storedMembers() (member.Set, error) {
	zxid, members, err := f.snapshotMembers()
	if err != nil {
		return member.Set{}, err
	}
	err = txnlog.Replay(f.FS, f.LogDir, zxid, func(b txn.Batch) (err error) {
		if b.SetsMembers() {
			members, err = zab.MembersIn(b)
		}
		return err
	})
	return members, err
}

// snapshotMembers passes over damaged snapshots, as a start does.
func (f Folders) snapshotMembers() (zxid int64, members member.Set, err error) {
	all, err := snapshot.List(f.FS, f.DataDir)
	for _, info := range all {
		members, readErr := snapshot.Members(f.FS, f.path(info.Name))
		if !errors.Is(readErr, snapshot.ErrDamaged) {
			return info.Zxid, members, readErr
		}
		err = errors.Join(err, readErr)
	}
	return 0, members, ignoreMissing(err)
}
