package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/txnlog"
	"github.com/paddock/paddock/wire"
)

const (
	ownLast     = 1<<32 + 5
	foreignLast = 2<<32 + 9
	segment     = "/log/txnlog-0000000000000001"
)

var (
	errCut     = errors.New("power cut")
	ownPromise = zab.Promise{AcceptedEpoch: 3, Trusted: true}
	quiet      = slog.New(slog.DiscardHandler)
)

func voters(count uint64) (set member.Set) {
	for id := range count {
		set.Members = append(set.Members, member.Member{ID: id + 1, Host: "h"})
	}
	return set
}

func options(fs vfs.FS, count uint64) Options {
	return Options{
		Folders: Folders{fs, "/data", "/log"}, Listed: voters(count),
		SegmentBytes: 4096, Rand: rand.New(rand.NewPCG(1, 2)), Logger: quiet,
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t *testing.T, o Options) (*Store, *Recovered) {
	t.Helper()
	s, r, err := Open(o)
	check(t, err)
	t.Cleanup(r.State.Close)
	return s, r
}

// used returns the disk of a stopped server whose log ends at ownLast.
func used(t *testing.T, count uint64) *vfs.Mem {
	fs := vfs.NewMem()
	s, _ := mustOpen(t, options(fs, count))
	check(t, s.SavePromise(ownPromise))
	opening := zab.MembersTxn(member.Set{}, voters(count), 1<<32)
	check(t, s.Log().Append(txn.NewBatch(txn.Header{First: 1 << 32, Count: 1, Members: true}, opening.Append(nil))))
	for zxid := int64(1<<32 + 1); zxid <= ownLast; zxid++ {
		check(t, s.Log().Sync())
		check(t, s.Log().Append(txn.NewBatch(txn.Header{Prev: zxid - 1, First: zxid, Commit: zxid - 1, Count: 1}, new(txn.Txn).Append(nil))))
	}
	check(t, s.Close())
	return fs.Crash(rand.New(rand.NewPCG(1, 2))) // which leaves nothing unsynced
}

func foreignState(t *testing.T) *state.State {
	st := state.New()
	t.Cleanup(st.Close)
	st.Apply(&txn.Txn{Zxid: foreignLast, Changes: []txn.Change{{Op: wire.OpCreate, Path: []byte("/foreign"), Version: 1}}}, nil)
	return st
}

// crashEverywhere runs act on copies of a disk, failing at each of its operations
// in turn, and gives verify several things that a crash could then leave.
func crashEverywhere(t *testing.T, before *vfs.Mem, act func(fs *vfs.Mem, arm func()) error, verify func(t *testing.T, fs *vfs.Mem, finished bool)) {
	rng := rand.New(rand.NewPCG(3, 4))
	for n, finished := 1, false; !finished && !t.Failed(); n++ {
		t.Run(fmt.Sprint("operation ", n), func(t *testing.T) {
			fs := before.Kill()
			err := act(fs, func() { fs.FailAfter(n, errCut) })
			finished = !errors.Is(err, errCut)
			if finished {
				check(t, err)
			}
			verify(t, fs.Kill(), finished)
			for range 16 {
				verify(t, fs.Crash(rng), finished)
			}
		})
	}
}

func TestCrashAtEveryStepOfAnInstall(t *testing.T) {
	data := foreignSnapshot(t)
	crashEverywhere(t, used(t, 3), func(fs *vfs.Mem, arm func()) error {
		s, _ := mustOpen(t, options(fs, 3))
		arm()
		if _, err := s.Receive(0, data[:20], false); err != nil {
			return err
		}
		st, err := s.Receive(20, data[20:], true)
		if st != nil {
			st.Close()
		}
		return err
	}, func(t *testing.T, fs *vfs.Mem, finished bool) {
		_, r := mustOpen(t, options(fs, 3))
		last, foreign := r.History.Last(), r.State.Tree.Find([]byte("/foreign")) != 0
		if whole := last == foreignLast && foreign || last == ownLast && !foreign && !finished; !whole || r.Promise != ownPromise {
			t.Errorf("recovered %#x, the leader's node %v, %+v", last, foreign, r.Promise)
		}
	})
}

func TestBadSnapshotFromALeaderChangesNothing(t *testing.T) {
	fs := used(t, 3)
	s, _ := mustOpen(t, options(fs, 3))
	if st, err := s.Receive(0, []byte("not a snapshot"), true); st != nil || err != nil {
		t.Fatal(st, err)
	}
	if _, r := mustOpen(t, options(fs.Kill(), 3)); r.History.Last() != ownLast {
		t.Errorf("the log ends at %#x", r.History.Last())
	}
}

func TestSnapshotIsWrittenAgainOnlyIfDamaged(t *testing.T) {
	fs := used(t, 3)
	s, r := mustOpen(t, options(fs, 3))
	take := func() (name string, wrote bool) {
		for before := fs.Ops(); ; {
			info, done, err := s.StepSnapshot(func(use func(*state.State)) { use(r.State) })
			check(t, err)
			if done {
				return s.path(info.Name), fs.Ops() > before
			}
		}
	}
	first, _ := take()
	if name, wrote := take(); name != first || wrote {
		t.Errorf("%s is written over %s", name, first)
	}
	check(t, fs.FlipByte(first, 30))
	if _, wrote := take(); !wrote {
		t.Error("a damaged snapshot is not replaced")
	}
}

func TestCrashAtEveryStepOfASeed(t *testing.T) {
	st := foreignState(t)
	crashEverywhere(t, used(t, 3), func(fs *vfs.Mem, arm func()) error {
		arm()
		return options(fs, 3).Seed(st, 8, quiet)
	}, func(t *testing.T, fs *vfs.Mem, finished bool) {
		o := options(fs, 3)
		if empty, _ := o.Empty(); empty && !finished {
			if _, _, err := Open(o); err == nil || !strings.Contains(err.Error(), "run it again") {
				t.Fatalf("a half-seeded folder opens with %v", err)
			}
			check(t, o.Seed(st, 8, quiet))
			finished = true
		}
		_, r := mustOpen(t, o)
		seeded := r.History.Last() == foreignLast && r.State.Digest() == st.Digest() && r.Promise == zab.Promise{AcceptedEpoch: 8, Trusted: true}
		if untouched := r.History.Last() == ownLast && r.Promise == ownPromise; !seeded && (finished || !untouched) {
			t.Errorf("recovered %#x, %+v", r.History.Last(), r.Promise)
		}
	})
}

func TestCrashAtEveryStepOfSettingAside(t *testing.T) {
	damaged := used(t, 3)
	check(t, damaged.FlipByte(segment, 150))
	crashEverywhere(t, damaged, func(fs *vfs.Mem, arm func()) error {
		arm()
		_, r, err := Open(options(fs, 3))
		if err == nil {
			r.State.Close()
		}
		return err
	}, func(t *testing.T, fs *vfs.Mem, _ bool) {
		_, r := mustOpen(t, options(fs, 3))
		if r.History.Last() != 0 || r.Promise != (zab.Promise{AcceptedEpoch: 3}) {
			t.Errorf("recovered %#x, %+v", r.History.Last(), r.Promise)
		}
		kept, err := vfs.ReadFile(fs, "/log/damaged-3-txnlog-0000000000000001")
		if original, _ := vfs.ReadFile(damaged, segment); err != nil || !slices.Equal(kept, original) {
			t.Errorf("the damaged segment is not kept: %v", err)
		}
	})
}

func TestDamagedLoneServerIsRefusedWithFileAndOffset(t *testing.T) {
	for file, offset := range map[string]int64{segment: 150, "/data/promise": 6} {
		fs := used(t, 1)
		check(t, fs.FlipByte(file, offset))
		for range 2 { // the first refusal must leave the evidence
			if _, _, err := Open(options(fs, 1)); err == nil || !strings.Contains(err.Error(), file) || !strings.Contains(err.Error(), "offset") {
				t.Errorf("damage to %s gives %v", file, err)
			}
		}
	}
}

func TestOnlyWhatIsKnownCommittedIsApplied(t *testing.T) {
	if _, r := mustOpen(t, options(used(t, 3), 3)); r.State.Zxid != ownLast-1 || r.History.Last() != ownLast {
		t.Errorf("applied %#x of %#x", r.State.Zxid, r.History.Last())
	}
}

func TestLongUncommittedTailIsRecoveredIntact(t *testing.T) {
	fs := used(t, 3)
	s, _ := mustOpen(t, options(fs, 3))
	var tail []txn.Batch
	for zxid := int64(ownLast + 1); zxid < ownLast+200; zxid++ {
		b := txn.NewBatch(txn.Header{Prev: zxid - 1, First: zxid, Count: 1}, new(txn.Txn).Append(nil))
		check(t, errors.Join(s.Log().Append(b), s.Log().Sync()))
		tail = append(tail, b)
	}
	_, r := mustOpen(t, options(fs.Kill(), 3))
	if got, _ := r.History.After(ownLast); !slices.EqualFunc(got, tail, slices.Equal) {
		t.Errorf("the %d batches that await a leader are not the %d that were logged", len(got), len(tail))
	}
}

func TestSecondOpenerIsRefused(t *testing.T) {
	o := options(used(t, 1), 1)
	first, _ := mustOpen(t, o)
	sameLog := o
	sameLog.DataDir = "/other"
	for _, second := range []Options{o, sameLog} {
		if _, _, err := Open(second); !errors.Is(err, vfs.ErrLocked) {
			t.Errorf("a second opener of %s gets %v", second.DataDir, err)
		}
	}
	check(t, first.Close())
	mustOpen(t, o)
}

func TestStoredVotersGovernAndCannotRunStandalone(t *testing.T) {
	o := options(used(t, 3), 5)
	alone := o
	alone.Listed = member.Set{Members: []member.Member{{ID: 1}}}
	if _, _, err := Open(alone); err == nil || !strings.Contains(err.Error(), "paddock recover") {
		t.Errorf("got %v", err)
	}
	if _, r := mustOpen(t, o); len(r.History.Members().Voters()) != 3 {
		t.Error("the log does not govern")
	}
	if stored, err := o.Survey(); err != nil || len(stored.Members.Voters()) != 3 {
		t.Errorf("beside a running server, the stored members are %v, %v", stored, err)
	}
}

func TestMissingLogIsRefused(t *testing.T) {
	fs := used(t, 1)
	check(t, txnlog.Erase(fs, "/log"))
	if _, _, err := Open(options(fs, 1)); !errors.Is(err, ErrLogMissing) {
		t.Errorf("got %v", err)
	}
}

func TestInitializeActsOnce(t *testing.T) {
	fs := vfs.NewMem()
	check(t, fs.MkdirAll("/data"))
	if _, r := mustOpen(t, options(fs.Kill(), 3)); r.Promise.Trusted {
		t.Error("an empty server is trusted")
	}
	check(t, vfs.WriteAtomic(fs, "/data/initialize", nil))
	_, r := mustOpen(t, options(fs, 3))
	if names, _ := fs.List("/data"); !r.Initialize || !r.Promise.Trusted || slices.Contains(names, initializeName) {
		t.Errorf("recovered %+v, leaving %q", r, names)
	}
}

func FuzzRecord(f *testing.F) {
	s := &Store{Options: options(vfs.NewMem(), 1)}
	if err := errors.Join(s.lock(), s.SavePromise(ownPromise)); err != nil {
		f.Fatal(err)
	}
	sound, _ := vfs.ReadFile(s.FS, s.path(recordName))
	f.Add(sound, true)
	f.Add(sound[:7], false)
	extended := zab.Promise{AcceptedEpoch: 3, Doubt: 2, Folder: member.Folder{ID: 5, Joined: 6}, Level: member.LevelFolders}
	if err := s.SavePromise(extended); err != nil {
		f.Fatal(err)
	}
	withExtras, _ := vfs.ReadFile(s.FS, s.path(recordName))
	f.Add(withExtras, true)
	f.Fuzz(func(t *testing.T, data []byte, reseal bool) {
		if n := len(data) - 4; reseal && n > 0 {
			data = binary.LittleEndian.AppendUint32(data[:n:n], crc32.ChecksumIEEE(data[:n]))
		}
		check(t, vfs.WriteAtomic(s.FS, s.path(recordName), data))
		r, found, err := s.loadRecord()
		if found == (err != nil) || slices.Equal(data, sound) && r.Promise != ownPromise {
			t.Fatalf("%x loads as %+v, %v, %v", data, r, found, err)
		}
		if !found {
			return
		}
		check(t, s.saveRecord(r))
		if again, _, err := s.loadRecord(); again != r {
			t.Fatalf("%+v comes back as %+v, %v", r, again, err)
		}
	})
}
