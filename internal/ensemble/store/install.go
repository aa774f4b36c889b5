package store

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

const (
	incomingName = "incoming"
	// From this size on, a snapshot's state has enough on the Go heap to be worth a collection.
	largeSnapshotBytes = 8 << 20
	reloadReadBytes    = 1 << 20
	// incomingSpareBytes stay free beside an incoming snapshot. Only the promise is written meanwhile.
	incomingSpareBytes = 256 << 10
)

// ErrNoRoom reports that a leader's snapshot was dropped, since the disk cannot hold it.
var ErrNoRoom = errors.New("the disk has no room for the leader's snapshot")

// Released reports that the caller is about to free its state, to make room for
// the one that Receive will load. Snapshots pause until Adopted.
func (s *Store) Released() { s.replaced.Store(true) }

// AwaitsState reports whether snapshots are paused until Adopted.
func (s *Store) AwaitsState() bool { return s.replaced.Load() }

// Receive writes a piece of a leader's snapshot. After the last it replaces the
// folders' content and returns the new state, which the caller must put to use
// and then call Adopted. A snapshot that does not load changes nothing and returns nil,
// and so do the pieces that follow an ErrNoRoom.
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
	if err := s.makeRoomForPiece(len(piece)); err != nil {
		return nil, err
	}
	if _, err := s.incoming.WriteAt(piece, offset); err != nil {
		return nil, err
	}
	if err := s.incoming.Sync(); err != nil || !last {
		return nil, err
	}
	s.closeIncoming()
	s.AbortSnapshot() // an unfinished one would keep the old state's sessions in memory
	if offset >= largeSnapshotBytes {
		runtime.GC()
	}
	st, err := snapshot.Load(s.FS, s.path(incomingName))
	if err != nil {
		s.Logger.Error("the leader's snapshot does not load", "reason", err)
		return nil, s.remove(incomingName)
	}
	if err := s.install(st.Zxid); err != nil {
		st.Close()
		return nil, err
	}
	return st, nil
}

func (s *Store) makeRoomForPiece(bytes int) error {
	needed := int64(bytes) + incomingSpareBytes
	free, err := s.FS.FreeBytes(s.DataDir)
	isShort := err == nil && free < needed // if the room is unknown, the write will tell
	if !isShort {
		return nil
	}
	u, reclaimErr := s.Reclaim(func(u Usage) bool { return u.DataFree >= needed })
	if u.DataFree >= needed {
		return nil
	}
	if err := s.DropIncoming(); err != nil {
		return err
	}
	return errors.Join(ErrNoRoom, reclaimErr)
}

// DropIncoming removes the pieces of a snapshot that will not be finished, if there are any.
func (s *Store) DropIncoming() error {
	if s.incoming == nil {
		return nil
	}
	s.closeIncoming()
	return s.remove(incomingName)
}

// Reload builds the released state again from the server's own files, after
// Receive has returned none. zxid is the last that it had applied. The caller
// must put the result to use and then call Adopted.
func (s *Store) Reload(zxid int64) (*state.State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abortSnapshot()
	st, err := snapshot.LoadNewest(s.FS, s.DataDir, s.Logger)
	if err != nil {
		return nil, err
	}
	if err := s.applyLog(st, zxid); err != nil {
		st.Close()
		return nil, err
	}
	return st, nil
}

func (s *Store) applyLog(st *state.State, upTo int64) error {
	var batches []txn.Batch
	for st.Zxid < upTo {
		if len(batches) == 0 {
			var err error
			batches, err = s.Log().Read(st.Zxid, reloadReadBytes)
			if err != nil {
				return err
			}
		}
		if len(batches) == 0 {
			break
		}
		if err := st.ApplyBatch(batches[0]); err != nil {
			return err
		}
		batches = batches[1:]
	}
	if st.Zxid != upTo {
		return fmt.Errorf("the snapshot and the log lead to zxid %#x, but %#x was applied", st.Zxid, upTo)
	}
	return nil
}

// Adopted reports that the caller now uses the state from Receive or Reload, so snapshots may resume.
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
