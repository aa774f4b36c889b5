package store

import (
	"errors"

	"github.com/paddock/paddock/internal/ensemble/zab"
)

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

// beginSettingAside leaves the server untrusted, and with an epoch, so that it never founds an empty ensemble.
func (s *Store) beginSettingAside() error {
	untrusted := zab.Promise{AcceptedEpoch: max(s.record.AcceptedEpoch, 1)}
	return s.saveRecord(record{untrusted, settingAside})
}
