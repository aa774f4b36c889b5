package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

const (
	// initializeName is the file by which an operator lets an empty server found an ensemble.
	initializeName = "initialize"
	// longLogBytes is how much of the log is replayed before the tree is told to expect much more.
	longLogBytes = 32 << 20
)

// Recovered is what the folders held.
type Recovered struct {
	State      *state.State // only what is known to be committed
	History    *zab.History
	Promise    zab.Promise
	Initialize bool
	// The log since the snapshot.
	LogBytes int64
	LogTxns  int
}

// Open locks the folders, creating them if need be, and recovers their content.
func Open(o Options) (*Store, *Recovered, error) {
	s := &Store{Options: o}
	recovered, err := s.open()
	if err != nil {
		return nil, nil, errors.Join(err, s.Close())
	}
	return s, recovered, nil
}

func (s *Store) open() (*Recovered, error) {
	if err := s.lock(); err != nil {
		return nil, err
	}
	recovered, err := s.recover()
	if s.heals(err) {
		s.Logger.Error("the data is damaged: setting it aside, to be healed from the other servers", "reason", err)
		if err := s.beginSettingAside(); err != nil {
			return nil, err
		}
		recovered, err = s.recover()
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.checkMembers(recovered.History.Members()), s.takeInitialize(recovered)); err != nil {
		recovered.State.Close()
		return nil, err
	}
	return recovered, nil
}

func (s *Store) recover() (_ *Recovered, err error) {
	// A process that was killed may have left renames that are visible but not durable.
	if err := s.FS.SyncDir(s.DataDir); err != nil {
		return nil, err
	}
	var found bool
	s.record, found, err = s.loadRecord()
	if err != nil {
		return nil, err
	}
	if err := s.checkLayout(s.record, found); err != nil {
		return nil, err
	}
	// Until an install is finished, the incoming file may be the only copy of the data.
	if err := s.finishIntent(); err != nil {
		return nil, err
	}
	if err := errors.Join(snapshot.RemoveTemporary(s.FS, s.DataDir), s.remove(incomingName)); err != nil {
		return nil, err
	}
	st, err := snapshot.LoadNewest(s.FS, s.DataDir, s.Logger)
	if err != nil {
		return nil, err
	}
	r := &Recovered{State: st, History: zab.NewHistory(st.Zxid, st.Members)}
	if err := s.replay(r); err != nil {
		st.Close()
		return nil, err
	}
	r.Promise = s.record.Promise
	r.Promise.AcceptedEpoch = max(r.Promise.AcceptedEpoch, txn.Epoch(r.History.Last()))
	if !found && r.History.Last() > 0 && s.Listed.Standalone() {
		r.Promise.Trusted = true // it can have made promises only to itself
	}
	if s.record.intent != steady {
		if err := s.saveRecord(record{Promise: r.Promise}); err != nil {
			st.Close()
			return nil, err
		}
	}
	return r, nil
}

func (s *Store) replay(r *Recovered) error {
	defer r.State.Tree.EndLoad()
	log, err := txnlog.Open(s.logOptions(), r.State.Zxid, func(b txn.Batch) error {
		r.LogBytes += int64(len(b))
		if r.LogBytes > longLogBytes {
			r.State.Tree.BeginFill()
		}
		r.LogTxns += b.Count()
		return r.History.Recover(bytes.Clone(b), r.State.ApplyBatch)
	})
	if err == nil {
		s.log.Store(log)
	}
	return err
}

func (s *Store) finishIntent() error {
	switch s.record.intent {
	case installing:
		return s.switchToIncoming()
	case settingAside:
		return errors.Join(s.setAside(s.DataDir), s.setAside(s.LogDir))
	case seeding:
		return s.errUnfinishedSeed()
	}
	return nil
}

func (f Folders) errUnfinishedSeed() error {
	return fmt.Errorf("%s holds an unfinished import or restore: run it again", f.DataDir)
}

// checkMembers refuses a configuration with which the server could never reach its quorum.
func (o Options) checkMembers(stored member.Set) error {
	if err := (member.Start{Stored: stored, Listed: o.Listed}).Refusal(); err != nil {
		return fmt.Errorf("%s: %w", o.DataDir, err)
	}
	return nil
}

// takeInitialize turns the operator's file into a promise, and removes it so that it cannot act twice.
func (s *Store) takeInitialize(r *Recovered) error {
	names, err := s.FS.List(s.DataDir)
	if err != nil || !slices.Contains(names, initializeName) {
		return err
	}
	r.Initialize = r.Promise.AcceptedEpoch == 0
	if r.Initialize {
		r.Promise.Trusted = true
		if err := s.SavePromise(r.Promise); err != nil {
			return err
		}
	}
	return errors.Join(s.remove(initializeName), s.FS.SyncDir(s.DataDir))
}
