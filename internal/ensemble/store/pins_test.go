package store

import (
	"errors"
	"testing"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/txnlog"
)

// openRetaining returns a lone server's store, and its state at the end of the log.
func openRetaining(t *testing.T, snapshots int) (*Store, *state.State) {
	o := options(used(t, 1), 1)
	o.RetainSnapshots = snapshots
	s, recovered := mustOpen(t, o)
	st := recovered.State
	tail, _ := recovered.History.After(st.Zxid)
	for _, b := range tail {
		check(t, st.ApplyBatch(b))
	}
	return s, st
}

// logAndSnapshot fills several segments, and then takes a snapshot, which purges.
func logAndSnapshot(t *testing.T, s *Store, st *state.State) {
	for range 200 {
		b := txn.NewBatch(txn.Header{Prev: st.Zxid, First: st.Zxid + 1, Count: 1}, new(txn.Txn).Append(nil))
		check(t, errors.Join(s.Log().Append(b), s.Log().Sync(), st.ApplyBatch(b)))
	}
	for done := false; !done; {
		var err error
		_, done, err = s.StepSnapshot(func(use func(*state.State)) { use(st) })
		check(t, err)
	}
}

// A start falls back on an older snapshot if the newest is damaged.
func TestPurgeKeepsTheLogAfterTheOldestSnapshot(t *testing.T) {
	s, st := openRetaining(t, 2)
	logAndSnapshot(t, s, st)
	oldest := st.Zxid
	logAndSnapshot(t, s, st)
	if _, err := s.Log().Read(ownLast, 1); !errors.Is(err, txnlog.ErrPurged) {
		t.Errorf("reading the log before the oldest snapshot: %v", err)
	}
	if batches, err := s.Log().Read(oldest, 1); len(batches) == 0 {
		t.Errorf("the log after the oldest snapshot is gone: %v", err)
	}
}

func TestPinKeepsASnapshotAndTheLogAfterIt(t *testing.T) {
	s, st := openRetaining(t, 1)
	logAndSnapshot(t, s, st)
	pinned := st.Zxid
	s.Pin([]int64{pinned})
	for _, wantKept := range []bool{true, false} {
		logAndSnapshot(t, s, st)
		logAndSnapshot(t, s, st)
		_, piece, _, err := s.ReadSnapshot(pinned, 1, 1)
		check(t, err)
		_, err = s.Log().Read(pinned, 1)
		if hasSnapshot := len(piece) > 0; hasSnapshot != wantKept || errors.Is(err, txnlog.ErrPurged) == wantKept {
			t.Errorf("pinned: %v; the snapshot is kept: %v; reading the log: %v", wantKept, hasSnapshot, err)
		}
		s.Pin(nil)
	}
}
