package store

import (
	"errors"
	"io/fs"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/snapshot"
)

// ErrNoSnapshot reports that no snapshot is recent enough.
var ErrNoSnapshot = errors.New("no snapshot is recent enough")

// StepSnapshot takes one bounded step of a snapshot, starting one if need be.
// lend must run its argument on the state, between two batches. Once a snapshot
// is done, the files that it makes needless are removed.
func (s *Store) StepSnapshot(lend func(use func(*state.State))) (info snapshot.Info, done bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The caller may release its state at any moment, so that is checked while the state is held.
	lendOwn := func(use func(*state.State)) (lent bool) {
		lend(func(st *state.State) {
			lent = !s.replaced.Load()
			if lent {
				use(st)
			}
		})
		return lent
	}
	// Writing an intact snapshot again would change the file under a follower that is being sent it.
	if s.writer == nil {
		var zxid int64
		lent := lendOwn(func(st *state.State) { zxid = st.Zxid })
		if !lent {
			return info, false, nil
		}
		if info, err := snapshot.Verify(s.FS, s.path(snapshot.FileName(zxid))); err == nil {
			return info, true, s.purge()
		}
	}
	var walked bool
	lent := lendOwn(func(st *state.State) {
		if s.writer == nil {
			s.writer = snapshot.Begin(s.FS, s.DataDir, st, s.ChunkBytes)
		}
		walked = s.writer.Copy(st)
	})
	if !lent {
		return info, false, nil
	}
	err = s.writer.Flush()
	if err == nil && !walked {
		return info, false, nil
	}
	if err == nil {
		info, err = s.writer.Finish(s.Log().Read)
	}
	if err != nil {
		s.abortSnapshot()
		return info, true, err
	}
	s.writer = nil
	return info, true, s.purge()
}

// AbortSnapshot gives up the snapshot that StepSnapshot has begun, if any.
func (s *Store) AbortSnapshot() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abortSnapshot()
}

func (s *Store) abortSnapshot() {
	if s.writer != nil {
		s.writer.Abort()
		s.writer = nil
	}
}

// ReadSnapshot returns a piece of a snapshot, or none if the file has been
// purged. At offset 0 it picks the newest snapshot, which must be at zxid or
// later, and verifies it; at a later offset, zxid names the one picked.
func (s *Store) ReadSnapshot(zxid, offset int64, limit int) (at int64, piece []byte, last bool, err error) {
	if offset == 0 {
		zxid, err = s.newestVerified(zxid)
		if err != nil {
			return 0, nil, false, err
		}
	}
	f, err := s.FS.Open(s.path(snapshot.FileName(zxid)))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil, false, nil
	}
	if err != nil {
		return 0, nil, false, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil || size <= offset {
		return 0, nil, false, err
	}
	piece = make([]byte, min(int64(limit), size-offset))
	if n, err := f.ReadAt(piece, offset); n < len(piece) {
		return 0, nil, false, err
	}
	return zxid, piece, offset+int64(len(piece)) == size, nil
}

func (s *Store) newestVerified(atLeast int64) (int64, error) {
	all, err := snapshot.List(s.FS, s.DataDir)
	if err != nil {
		return 0, err
	}
	if len(all) == 0 || all[0].Zxid < atLeast {
		return 0, ErrNoSnapshot
	}
	if _, err := snapshot.Verify(s.FS, s.path(all[0].Name)); err != nil {
		s.Logger.Error("a snapshot is unfit to send", "reason", err)
		return 0, ErrNoSnapshot
	}
	return all[0].Zxid, nil
}
