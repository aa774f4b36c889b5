package store

import (
	"errors"
	"io/fs"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

const incomingName = "incoming"

// Receive writes a piece of a leader's snapshot. After the last it replaces the
// folders' content and returns the new state, which the caller must put to use
// and then call Adopted. A snapshot that does not load changes nothing and returns nil.
func (s *Store) Receive(offset int64, piece []byte, last bool) (*state.State, error) {
	if offset == 0 {
		s.closeIncoming()
		f, err := s.FS.Create(s.path(incomingName))
		if err != nil {
			return nil, err
		}
		s.incoming = f
	}
	if s.incoming == nil {
		return nil, nil
	}
	if _, err := s.incoming.WriteAt(piece, offset); err != nil {
		return nil, err
	}
	if err := s.incoming.Sync(); err != nil || !last {
		return nil, err
	}
	s.closeIncoming()
	st, err := snapshot.Load(s.FS, s.path(incomingName))
	if err != nil {
		s.Logger.Error("the leader's snapshot does not load", "reason", err)
		return nil, nil
	}
	if err := s.install(st.Zxid); err != nil {
		st.Close()
		return nil, err
	}
	return st, nil
}

// Adopted reports that the caller now uses the state from Receive, so snapshots may resume.
func (s *Store) Adopted() { s.replaced.Store(false) }

func (s *Store) closeIncoming() {
	if s.incoming != nil {
		s.incoming.Close()
		s.incoming = nil
	}
}

func (s *Store) install(zxid int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replaced.Store(true)
	s.abortSnapshot()
	promise := s.record.Promise
	for _, step := range []func() error{
		s.Log().Close,
		func() error { return s.FS.SyncDir(s.DataDir) },
		func() error { return s.saveRecord(record{promise, installing}) },
		s.switchToIncoming,
		func() error { return s.startLog(zxid) },
		func() error { return s.saveRecord(record{promise, steady}) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// switchToIncoming replaces the snapshots and the log with the incoming file. It
// renames that file last, so it can be repeated after a crash.
func (s *Store) switchToIncoming() error {
	info, err := snapshot.Verify(s.FS, s.path(incomingName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = s.erase()
	}
	if err == nil {
		err = s.FS.Rename(s.path(incomingName), s.path(snapshot.FileName(info.Zxid)))
	}
	if err == nil {
		err = s.FS.SyncDir(s.DataDir)
	}
	return err
}

func (s *Store) erase() error {
	if err := snapshot.RemoveAll(s.FS, s.DataDir); err != nil {
		return err
	}
	return txnlog.Erase(s.FS, s.LogDir)
}

func (s *Store) startLog(after int64) error {
	log, err := txnlog.Open(s.logOptions(), after, func(txn.Batch) error { return nil })
	if err == nil {
		s.log.Store(log)
	}
	return err
}
