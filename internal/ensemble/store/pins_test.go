package store

import (
	"errors"
	"testing"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/txnlog"
)

func TestPinKeepsASnapshotAndTheLogAfterIt(t *testing.T) {
	o := options(used(t, 1), 1)
	o.RetainSnapshots = 1
	s, recovered := mustOpen(t, o)
	st := recovered.State
	tail, _ := recovered.History.After(st.Zxid)
	for _, b := range tail {
		check(t, st.ApplyBatch(b))
	}
	logAndSnapshot := func() {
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
	logAndSnapshot()
	pinned := st.Zxid
	s.Pin([]int64{pinned})
	for _, wantKept := range []bool{true, false} {
		logAndSnapshot()
		logAndSnapshot()
		_, piece, _, err := s.ReadSnapshot(pinned, 1, 1)
		check(t, err)
		_, err = s.Log().Read(pinned, 1)
		if hasSnapshot := len(piece) > 0; hasSnapshot != wantKept || errors.Is(err, txnlog.ErrPurged) == wantKept {
			t.Errorf("pinned: %v; the snapshot is kept: %v; reading the log: %v", wantKept, hasSnapshot, err)
		}
		s.Pin(nil)
	}
}
