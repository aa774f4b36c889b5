// Package store owns a server's data folders: the log, the snapshots and the
// record of its promise. It recovers them into a state, and changes them so that
// a crash at any point leaves something that Open finishes unaided.
//
// SavePromise, Receive, DropIncoming and the log's writing methods belong to one goroutine.
// StepSnapshot belongs to another. The rest may be called from any.
package store

import (
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

// Folders says where a server's data is. The two may be the same.
type Folders struct {
	FS              vfs.FS
	DataDir, LogDir string
}

// Options configure a store.
type Options struct {
	Folders
	// Listed is the membership in the configuration. With more than one voter,
	// damage is healed from the others.
	Listed member.Set

	RetainSnapshots int // 0 keeps every snapshot and the whole log
	RetainLogBytes  int64
	RetainTime      time.Duration // how far back every state can be rebuilt, at least
	NoSync          bool
	SegmentBytes    int64 // 0 is the default, here and below
	ChunkBytes      int

	Rand   *rand.Rand
	Logger *slog.Logger
}

// Store is an open pair of data folders.
type Store struct {
	Options
	locks    []io.Closer
	log      atomic.Pointer[txnlog.Log]
	record   record
	incoming vfs.File

	// mu keeps an install apart from a snapshot of the state that it replaces.
	mu       sync.Mutex
	writer   *snapshot.Writer
	replaced atomic.Bool // the files are the leader's, but the state is not yet
	pins     atomic.Pointer[[]int64]
	readers  []*Past         // guarded by mu
	kept     map[int64]int64 // closed readers' floors, and the Unix millisecond until which each holds; guarded by mu
}

// Log returns the log. An install replaces it.
func (s *Store) Log() *txnlog.Log { return s.log.Load() }

// Close closes the files and unlocks the folders.
func (s *Store) Close() (err error) {
	s.abortSnapshot()
	s.closeIncoming()
	if log := s.Log(); log != nil {
		err = log.Close()
	}
	for _, lock := range s.locks {
		err = errors.Join(err, lock.Close())
	}
	return err
}

func (f Folders) path(name string) string { return filepath.Join(f.DataDir, name) }

func (s *Store) remove(name string) error { return ignoreMissing(s.FS.Remove(s.path(name))) }

// lock creates the folders if need be, and locks each once.
func (s *Store) lock() error {
	for _, dir := range []string{s.DataDir, s.LogDir} {
		if err := s.FS.MkdirAll(dir); err != nil {
			return err
		}
	}
	dirs := []string{s.DataDir}
	if !vfs.SameDir(s.FS, s.DataDir, s.LogDir) {
		dirs = append(dirs, s.LogDir)
	}
	for _, dir := range dirs {
		lock, err := s.FS.Lock(dir)
		if err != nil {
			return err
		}
		s.locks = append(s.locks, lock)
	}
	return nil
}

func (s *Store) logOptions() txnlog.Options {
	return txnlog.Options{
		FS:           s.FS,
		Dir:          s.LogDir,
		SegmentBytes: s.SegmentBytes,
		Rand:         s.Rand,
		NoSync:       s.NoSync,
		OnDoubt:      s.saveDoubt,
		Logger:       s.Logger,
	}
}
