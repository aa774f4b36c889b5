package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

const asidePrefix = "damaged-"

// heals reports whether err is damage that the other voters can make good.
func (o Options) heals(err error) bool { return isDamage(err) && len(o.Listed.Voters()) > 1 }

func isDamage(err error) bool {
	var damage *txnlog.DamageError
	return errors.As(err, &damage) || errors.Is(err, snapshot.ErrDamaged) || errors.Is(err, errDamagedRecord)
}

// beginSettingAside leaves the server untrusted, and with an epoch, so that it never founds an empty ensemble.
func (s *Store) beginSettingAside() error {
	untrusted := zab.Promise{AcceptedEpoch: max(s.record.AcceptedEpoch, 1)}
	return s.saveRecord(record{untrusted, settingAside})
}

// setAside renames the data files rather than deleting them: if every server is damaged, they are all there is.
func (s *Store) setAside(dir string) error {
	names, err := s.FS.List(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasPrefix(name, "snapshot-") || strings.HasPrefix(name, "txnlog-") {
			aside := fmt.Sprintf("%s%d-%s", asidePrefix, s.record.AcceptedEpoch, name)
			for slices.Contains(names, aside) { // a new log reuses the old one's names
				aside += ".later"
			}
			if err := s.FS.Rename(filepath.Join(dir, name), filepath.Join(dir, aside)); err != nil {
				return err
			}
		}
	}
	return s.FS.SyncDir(dir)
}

// GiveUpMissingLog makes the next Open treat a missing log as damage, which the other
// voters heal. It reports whether the log was missing, and otherwise changes nothing.
func (o Options) GiveUpMissingLog() (missing bool, err error) {
	s := &Store{Options: o}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.lock(); err != nil {
		return false, err
	}
	var found bool
	s.record, found, err = s.loadRecord()
	if errors.Is(err, errDamagedRecord) {
		return false, nil // Open heals that by itself
	}
	if err != nil {
		return false, err
	}
	err = s.checkLayout(s.record, found)
	if !errors.Is(err, ErrLogMissing) || len(s.Listed.Voters()) < 2 {
		return false, err
	}
	return true, s.beginSettingAside()
}
