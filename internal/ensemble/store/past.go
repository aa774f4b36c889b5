package store

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

// Past is the files from which earlier states can be rebuilt. Until it is closed,
// only a shortage of disk space or a leader's snapshot takes them away.
type Past struct {
	FS  vfs.FS
	Log txnlog.Reader
	// Starts are the states that the log leads on from, oldest first.
	Starts []Start

	floor   atomic.Int64 // the log after this zxid is held, and the snapshots from it on
	until   int64        // unless 0, the floor holds until this Unix millisecond, even after Close
	release func() error
}

// Start is a state that is on disk.
type Start struct {
	Zxid int64
	File string // a snapshot's path, or empty for the state before any transaction
}

// HoldPast keeps the present files from being purged. It may wait for a step of a snapshot.
func (s *Store) HoldPast() (*Past, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replaced.Load() {
		return nil, errors.New("this server is loading its leader's snapshot")
	}
	p, err := s.newPast(s.Log())
	if err != nil {
		return nil, err
	}
	s.readers = append(s.readers, p)
	if s.kept == nil {
		s.kept = map[int64]int64{}
	}
	p.release = func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.readers = slices.DeleteFunc(s.readers, func(other *Past) bool { return other == p })
		if floor := p.floor.Load(); p.until > s.kept[floor] {
			s.kept[floor] = p.until
		}
		return nil
	}
	return p, nil
}

// OpenPast locks a stopped server's folders, and also returns the last zxid of its log.
func (f Folders) OpenPast() (p *Past, last int64, err error) {
	exists, err := txnlog.Exists(f.FS, f.LogDir)
	if err != nil {
		return nil, 0, err
	}
	if !exists {
		return nil, 0, fmt.Errorf("%s holds no transaction log", f.LogDir)
	}
	s := &Store{Options: Options{Folders: f}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if err := s.lock(); err != nil {
		return nil, 0, err
	}
	if r, _, err := f.loadRecord(); err == nil && r.intent != steady {
		return nil, 0, fmt.Errorf("the files in %s were being replaced, and hold no history", f.DataDir)
	}
	log, last, err := txnlog.OpenReader(f.FS, f.LogDir)
	if err != nil {
		return nil, 0, err
	}
	p, err = f.newPast(log)
	if err != nil {
		return nil, 0, err
	}
	p.release = s.Close
	return p, last, nil
}

func (f Folders) newPast(log txnlog.Reader) (*Past, error) {
	all, err := snapshot.List(f.FS, f.DataDir)
	if err != nil {
		return nil, err
	}
	base := log.Base()
	p := &Past{FS: f.FS, Log: log}
	p.floor.Store(base)
	for _, info := range slices.Backward(all) {
		if info.Zxid >= base {
			p.Starts = append(p.Starts, Start{info.Zxid, f.path(info.Name)})
		}
	}
	if base == 0 && (len(p.Starts) == 0 || p.Starts[0].Zxid > 0) {
		p.Starts = slices.Insert(p.Starts, 0, Start{})
	}
	return p, nil
}

// LetGo allows the log up to zxid to be purged, and the snapshots before it.
func (p *Past) LetGo(zxid int64) {
	if p.until == 0 {
		p.floor.Store(zxid)
	}
}

// KeepUntil holds the log after zxid, and the snapshots from it on, whatever LetGo and Close say.
func (p *Past) KeepUntil(zxid int64, until time.Time) {
	p.floor.Store(zxid)
	p.until = until.UnixMilli()
}

// Close releases the files, except those that KeepUntil holds.
func (p *Past) Close() error { return p.release() }

// TimeOf returns the Unix millisecond of the transaction at zxid. If the log begins
// just after zxid, it returns the next transaction's, which cannot be earlier.
func (p *Past) TimeOf(zxid int64) (at int64, dated bool, err error) { return timeOf(p.Log, zxid) }

func timeOf(log txnlog.Reader, zxid int64) (at int64, dated bool, err error) {
	base := log.Base()
	if zxid < base {
		return 0, false, nil
	}
	batches, err := log.Read(max(zxid-1, base), 1)
	if len(batches) == 0 {
		return 0, false, err
	}
	return batches[0].Time(), true, nil
}
