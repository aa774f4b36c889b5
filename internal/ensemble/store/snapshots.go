package store

import (
	"errors"
	"io/fs"
	"slices"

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
	if s.replaced.Load() {
		return info, false, nil
	}
	// Writing an intact snapshot again would change the file under a follower that is being sent it.
	if s.writer == nil {
		var zxid int64
		lend(func(st *state.State) { zxid = st.Zxid })
		if info, err := snapshot.Verify(s.FS, s.path(snapshot.FileName(zxid))); err == nil {
			return info, true, s.purge()
		}
	}
	var walked bool
	lend(func(st *state.State) {
		if s.writer == nil {
			s.writer = snapshot.Begin(s.FS, s.DataDir, st, s.ChunkBytes)
		}
		walked = s.writer.Copy(st)
	})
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

func (s *Store) abortSnapshot() {
	if s.writer != nil {
		s.writer.Abort()
		s.writer = nil
	}
}

// purge keeps the log back to the oldest snapshot kept, so that each of them can be fallen back on.
func (s *Store) purge() error {
	if s.RetainSnapshots == 0 {
		return nil
	}
	pins := s.pinned()
	oldest, err := snapshot.Retain(s.FS, s.DataDir, s.RetainSnapshots, pins...)
	if err != nil {
		return err
	}
	return s.Log().Purge(slices.Min(append([]int64{oldest.Zxid}, pins...)), s.RetainLogBytes)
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
	} else if err != nil {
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
