package store

import (
	"testing"

	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/snapshot"
)

func TestNoSnapshotIsTakenOfTheStandInForAReleasedState(t *testing.T) {
	standIn := state.New()
	defer standIn.Close()
	for ownLoans := range 2 {
		fs := used(t, 3)
		s, r := mustOpen(t, options(fs, 3))
		_, done, err := s.StepSnapshot(func(use func(*state.State)) {
			if ownLoans > 0 {
				ownLoans--
				use(r.State)
				return
			}
			s.Released()
			use(standIn)
		})
		check(t, err)
		all, err := snapshot.List(fs, "/data")
		check(t, err)
		if done || len(all) > 0 {
			t.Errorf("the snapshots are %v", all)
		}
	}
}

func TestReloadStopsAtWhatWasApplied(t *testing.T) {
	s, _ := mustOpen(t, options(used(t, 3), 3))
	st, err := s.Reload(ownLast - 2)
	check(t, err)
	defer st.Close()
	if st.Zxid != ownLast-2 {
		t.Errorf("the state is at %#x", st.Zxid)
	}
	if _, err := s.Reload(ownLast + 1); err == nil {
		t.Error("a state is reloaded from a log that is too short")
	}
}

func TestStandInIsNotCopiedIntoASnapshotThatHasBegun(t *testing.T) {
	o := options(used(t, 3), 3)
	o.ChunkBytes = 1
	s, r := mustOpen(t, o)
	_, _, err := s.StepSnapshot(lendOf(r.State))
	check(t, err)
	s.Released()
	// Any use of this stand-in panics.
	if _, done, err := s.StepSnapshot(lendOf(nil)); done || err != nil {
		t.Error(done, err)
	}
}
