package store

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
)

func foreignSnapshot(t *testing.T) []byte {
	source := vfs.NewMem()
	info, err := snapshot.Write(source, "/", foreignState(t))
	check(t, err)
	data, err := vfs.ReadFile(source, "/"+info.Name)
	check(t, err)
	return data
}

func lendOf(st *state.State) func(func(*state.State)) {
	return func(use func(*state.State)) { use(st) }
}

func snapshotZxids(t *testing.T, fs vfs.FS) (zxids []int64) {
	all, err := snapshot.List(fs, "/data")
	check(t, err)
	for _, info := range all {
		zxids = append(zxids, info.Zxid)
	}
	return zxids
}

func TestPieceWithoutABeginningIsIgnored(t *testing.T) {
	s, _ := mustOpen(t, options(used(t, 3), 3))
	if st, err := s.Receive(20, foreignSnapshot(t)[20:], true); st != nil || err != nil {
		t.Error(st, err)
	}
}

func TestInstallLeavesNothingOfTheOldState(t *testing.T) {
	fs := withSnapshot(t)
	s, r := mustOpen(t, options(fs, 3))
	st, err := s.Receive(0, foreignSnapshot(t), true)
	check(t, err)
	defer st.Close()
	_, _, err = s.StepSnapshot(lendOf(r.State))
	check(t, err)
	if zxids := snapshotZxids(t, fs); !slices.Equal(zxids, []int64{foreignLast}) {
		t.Errorf("the snapshots are at %#x", zxids)
	}
	if stored, _, _ := s.loadRecord(); stored.intent != steady {
		t.Error("the next start would install any incoming file, even half of one")
	}
}

func TestStartEndsAnUnfinishedChange(t *testing.T) {
	s, _ := mustOpen(t, options(halfInstalled(t), 3))
	if stored, _, _ := s.loadRecord(); stored.intent != steady {
		t.Error("the next start would do it again")
	}
	_, err := s.Receive(0, []byte("a first piece"), false)
	check(t, err)
	fs := s.FS.(*vfs.Mem).Kill()
	mustOpen(t, options(fs, 3))
	if slices.Contains(fileNames(t, fs), incomingName) {
		t.Error("half a snapshot is left on the disk")
	}
}

func TestSnapshotInProgressEndsWithItsState(t *testing.T) {
	for name, replace := range map[string]func(*Store) (*state.State, error){
		"a snapshot that does not load": func(s *Store) (*state.State, error) { return s.Receive(0, []byte("bad"), true) },
		"a reload":                      func(s *Store) (*state.State, error) { return s.Reload(ownLast) },
		// The snapshotter may begin another while the incoming file loads.
		"an install": func(s *Store) (*state.State, error) { return nil, s.install(ownLast) },
	} {
		o := options(used(t, 3), 3)
		o.ChunkBytes = 1
		s, r := mustOpen(t, o)
		if _, done, err := s.StepSnapshot(lendOf(r.State)); done || err != nil {
			t.Fatal("the snapshot takes one step:", err)
		}
		st, err := replace(s)
		check(t, err)
		if st != nil {
			st.Close()
		}
		if s.writer != nil {
			t.Errorf("the snapshot goes on after %s", name)
		}
	}
}

func TestFailedSnapshotIsGivenUp(t *testing.T) {
	fs := used(t, 3)
	s, r := mustOpen(t, options(fs, 3))
	fs.FailAfter(2, errCut)
	if _, _, err := s.StepSnapshot(lendOf(r.State)); err == nil {
		t.Fatal("the snapshot does not fail")
	}
	fs.FailAfter(0, nil)
	if _, done, err := s.StepSnapshot(lendOf(r.State)); !done || err != nil {
		t.Error("the next one fails too:", err)
	}
}

// A promise that a killed process had only renamed is read at the start, and then not written again.
func TestPromiseThatAStartFindsSurvivesAPowerCut(t *testing.T) {
	later := zab.Promise{AcceptedEpoch: 4, Trusted: true}
	crashEverywhere(t, used(t, 3), func(fs *vfs.Mem, arm func()) error {
		s, _ := mustOpen(t, options(fs, 3))
		arm()
		return s.SavePromise(later)
	}, func(t *testing.T, fs *vfs.Mem, _ bool) {
		_, found := mustOpen(t, options(fs, 3))
		rng := rand.New(rand.NewPCG(1, 2))
		for range 6 {
			if kept, _, _ := options(fs.Crash(rng), 3).Promise(); kept != found.Promise {
				t.Fatalf("%+v becomes %+v", found.Promise, kept)
			}
		}
	})
}

func TestPieceWithoutRoomIsRefused(t *testing.T) {
	fs := used(t, 3)
	s, _ := mustOpen(t, options(fs, 3))
	fs.SetFreeBytes(incomingSpareBytes)
	_, err := s.Receive(0, []byte("a first piece"), false)
	if !errors.Is(err, ErrNoRoom) || slices.Contains(fileNames(t, fs), incomingName) {
		t.Errorf("got %v, leaving %q", err, fileNames(t, fs))
	}
}

func TestPowerCutDoesNotInstallAnAbandonedTransfer(t *testing.T) {
	data := foreignSnapshot(t)
	rng := rand.New(rand.NewPCG(1, 2))
	crashEverywhere(t, used(t, 3), func(fs *vfs.Mem, arm func()) error {
		s, _ := mustOpen(t, options(fs, 3))
		_, err := s.Receive(0, data[:20], false)
		check(t, errors.Join(err, fs.SyncDir("/data"), s.DropIncoming()))
		arm()
		st, err := s.Receive(0, data, true)
		if st != nil {
			st.Close()
		}
		return err
	}, func(t *testing.T, fs *vfs.Mem, _ bool) {
		if r, _, _ := options(fs, 3).loadRecord(); r.intent != installing {
			return
		}
		for range 32 {
			o := options(fs.Crash(rng), 3)
			r, _, _ := o.loadRecord()
			if _, err := snapshot.Verify(o.FS, o.path(incomingName)); r.intent == installing && errors.Is(err, snapshot.ErrDamaged) {
				t.Fatal("the next start would install half a snapshot")
			}
		}
	})
}

func TestWorkGoesOnAfterAnInstall(t *testing.T) {
	fs := used(t, 3)
	s, _ := mustOpen(t, options(fs, 3))
	st, err := s.Receive(0, foreignSnapshot(t), true)
	check(t, err)
	defer st.Close()
	s.Adopted()
	next := txn.NewBatch(txn.Header{Prev: foreignLast, First: foreignLast + 1, Count: 1}, new(txn.Txn).Append(nil))
	check(t, errors.Join(s.Log().Append(next), s.Log().Sync(), st.ApplyBatch(next)))
	if _, r := mustOpen(t, options(fs.Kill(), 3)); r.History.Last() != next.Last() {
		t.Errorf("the log ends at %#x", r.History.Last())
	}
	if info, _, err := s.StepSnapshot(lendOf(st)); info.Zxid != next.Last() {
		t.Errorf("the next snapshot is %+v, %v", info, err)
	}
}

func TestPiecesOfASnapshotMakeUpItsFile(t *testing.T) {
	fs := withSnapshot(t)
	s, r := mustOpen(t, options(fs, 3))
	want, err := vfs.ReadFile(fs, s.path(snapshot.FileName(r.State.Zxid)))
	check(t, err)
	limit := len(want) - 1
	_, first, firstIsLast, firstErr := s.ReadSnapshot(r.State.Zxid, 0, limit)
	_, second, secondIsLast, secondErr := s.ReadSnapshot(r.State.Zxid, int64(limit), limit)
	check(t, errors.Join(firstErr, secondErr))
	if firstIsLast || !secondIsLast || !slices.Equal(slices.Concat(first, second), want) {
		t.Errorf("%d bytes come as %d (last: %v) and %d (last: %v)",
			len(want), len(first), firstIsLast, len(second), secondIsLast)
	}
}
