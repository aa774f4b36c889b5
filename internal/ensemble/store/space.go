package store

import (
	"errors"

	"github.com/paddock/paddock/snapshot"
)

// Usage says what the store holds, and how much room is left. The two folders may share a disk.
type Usage struct {
	DataFree, LogFree int64
	Snapshots         int
	Newest, Oldest    snapshot.Info // zero if there is none
	Unfinished        int64         // bytes of the snapshot that is being taken
}

// Usage measures the disks.
func (s *Store) Usage() (Usage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.usage()
}

func (s *Store) usage() (u Usage, err error) {
	var dataErr, logErr error
	u.DataFree, dataErr = s.FS.FreeBytes(s.DataDir)
	u.LogFree, logErr = s.FS.FreeBytes(s.LogDir)
	all, err := snapshot.List(s.FS, s.DataDir)
	u.Snapshots = len(all)
	if len(all) > 0 {
		u.Newest = all[0]
		u.Oldest = all[len(all)-1]
	}
	if s.writer != nil {
		u.Unfinished = s.writer.Bytes()
	}
	return u, errors.Join(dataErr, logErr, err)
}

// Trim removes, until enough is satisfied, the log's spares, the log before the
// oldest snapshot, what RetainTime keeps, and what is pinned or being read.
// RetainSnapshots stay, with their log.
func (s *Store) Trim(enough func(Usage) bool) (Usage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trim(enough)
}

func (s *Store) trim(enough func(Usage) bool) (Usage, error) {
	u, err := s.dropSpares()
	if err != nil || u.Snapshots == 0 || enough(u) {
		return u, err
	}
	all, err := snapshot.List(s.FS, s.DataDir)
	for _, pins := range s.shrinkingPins(all) {
		if err != nil || enough(u) {
			break
		}
		if err := s.retain(s.RetainSnapshots, 0, pins); err != nil {
			return u, err
		}
		u, err = s.dropSpares() // purged segments become spares
	}
	if s.RetainTime > 0 && u.Snapshots < len(all) {
		s.Logger.Warn("the disk has no room for all the history that logRetainTime asks for", "snapshots", u.Snapshots)
	}
	return u, err
}

// Reclaim is Trim, and then removes one snapshot after another with its log. The
// newest stays, and all stay if RetainSnapshots is 0.
func (s *Store) Reclaim(enough func(Usage) bool) (Usage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u, err := s.trim(enough)
	for keep := u.Snapshots - 1; err == nil && keep > 0 && s.RetainSnapshots > 0 && !enough(u); keep-- {
		if err := s.retainOnly(keep, u); err != nil {
			return u, err
		}
		u, err = s.dropSpares()
	}
	return u, err
}

func (s *Store) retainOnly(snapshots int, u Usage) error {
	// The newest is about to be the only copy.
	if snapshots == 1 {
		if _, err := snapshot.Verify(s.FS, s.path(u.Newest.Name)); err != nil {
			return err
		}
	}
	return s.retain(snapshots, 0, nil)
}

func (s *Store) dropSpares() (Usage, error) {
	dropErr := s.Log().DropSpares()
	u, err := s.usage()
	return u, errors.Join(dropErr, err)
}
