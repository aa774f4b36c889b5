package store

import (
	"errors"
	"maps"
	"slices"

	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

// purge removes the files that no setting, follower or reader of the past needs.
func (s *Store) purge() error {
	if s.RetainSnapshots == 0 {
		return nil
	}
	if s.RetainTime == 0 && len(s.readers) == 0 && len(s.kept) == 0 {
		return s.retain(s.RetainSnapshots, s.RetainLogBytes, s.pinned())
	}
	all, err := snapshot.List(s.FS, s.DataDir)
	if err != nil || len(all) == 0 {
		return err
	}
	// A purge follows a snapshot, so the newest one's time serves as the present, and no clock is needed.
	// If the log cannot date it yet, it is 0, and nothing counts as old.
	now, _, err := timeOf(s.Log(), all[0].Zxid)
	if err != nil {
		return err
	}
	maps.DeleteFunc(s.kept, func(_, until int64) bool { return until <= now })
	pins := s.inUse(all)
	if s.RetainTime > 0 {
		floor, err := s.floorAt(now-s.RetainTime.Milliseconds(), all)
		if err != nil {
			return err
		}
		pins = append(pins, pinsFrom(floor, all)...)
	}
	return s.retain(s.RetainSnapshots, s.RetainLogBytes, pins)
}

// retain keeps the log back to the oldest snapshot kept, so that each of them can be fallen back on.
func (s *Store) retain(snapshots int, logBytes int64, pins []int64) error {
	if s.RetainSnapshots == 0 {
		return nil
	}
	oldest, err := snapshot.Retain(s.FS, s.DataDir, snapshots, pins...)
	if err != nil {
		return err
	}
	return s.Log().Purge(slices.Min(append([]int64{oldest.Zxid}, pins...)), logBytes)
}

// inUse returns the pins of followers and of readers of the past.
func (s *Store) inUse(all []snapshot.Info) []int64 {
	floors := slices.Collect(maps.Keys(s.kept))
	for _, reader := range s.readers {
		floors = append(floors, reader.floor.Load())
	}
	if len(floors) == 0 {
		return slices.Clone(s.pinned())
	}
	return append(pinsFrom(slices.Min(floors), all), s.pinned()...)
}

// pinsFrom returns the pins that keep the log after floor, and the snapshots from floor on.
func pinsFrom(floor int64, all []snapshot.Info) []int64 {
	pins := []int64{floor}
	for _, info := range all {
		if info.Zxid >= floor {
			pins = append(pins, info.Zxid)
		}
	}
	return pins
}

// floorAt returns the zxid from which everything is needed to rebuild the state at a Unix millisecond.
func (s *Store) floorAt(moment int64, all []snapshot.Info) (floor int64, err error) {
	for _, info := range slices.Backward(all) {
		at, dated, err := timeOf(s.Log(), info.Zxid)
		var damage *txnlog.DamageError
		if err != nil && !errors.As(err, &damage) {
			return 0, err
		}
		if dated && at > moment {
			break
		}
		floor = info.Zxid - 1 // the batch at the snapshot is what dates it
	}
	return floor, nil
}

// shrinkingPins returns the sets of pins that a disk which is short of space tries in
// turn. Each keeps less history than the one before, and the oldest history goes first.
func (s *Store) shrinkingPins(all []snapshot.Info) (steps [][]int64) {
	inUse := s.inUse(all)
	for keep := len(all); s.RetainTime > 0 && keep > s.RetainSnapshots; keep -= max(1, keep/8) {
		steps = append(steps, append(pinsFrom(all[keep-1].Zxid, all), inUse...))
	}
	return append(steps, inUse, nil)
}

// Pin keeps any snapshot at one of zxids, and the log after each, until the next
// call. Only a shortage of disk space overrides it. The store keeps the slice.
func (s *Store) Pin(zxids []int64) { s.pins.Store(&zxids) }

func (s *Store) pinned() []int64 {
	if pins := s.pins.Load(); pins != nil {
		return *pins
	}
	return nil
}
