package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
)

func standalone(fs vfs.FS) Options {
	o := options(fs, 1)
	o.Listed = member.Set{Members: []member.Member{{ID: 1}}}
	return o
}

// withoutRecord returns a stopped server's disk, less its promise file.
func withoutRecord(t *testing.T, fs *vfs.Mem) *vfs.Mem {
	check(t, fs.Remove("/data/promise"))
	return fs
}

func TestRecordOfAnotherShapeIsDamaged(t *testing.T) {
	for _, text := range []string{recordMagic + "\x01", "ABCD\x01\x03\x00\x00\x00\x01\x00"} {
		o := options(used(t, 3), 3)
		sealed := binary.LittleEndian.AppendUint32([]byte(text), crc32.ChecksumIEEE([]byte(text)))
		check(t, vfs.WriteAtomic(o.FS, o.path(recordName), sealed))
		if _, _, err := o.Promise(); !errors.Is(err, errDamagedRecord) {
			t.Errorf("%q gives %v", text, err)
		}
		// With an epoch of 0 it would look as if it had never run, and could help found a second ensemble.
		if _, r := mustOpen(t, o); r.Promise != (zab.Promise{AcceptedEpoch: 1}) {
			t.Errorf("%q leaves %+v", text, r.Promise)
		}
	}
}

func TestMemberWithoutItsPromiseIsUntrusted(t *testing.T) {
	if _, r := mustOpen(t, options(withoutRecord(t, used(t, 3)), 3)); r.Promise != (zab.Promise{AcceptedEpoch: 1}) {
		t.Errorf("it recovers %+v", r.Promise)
	}
}

func TestDistrustHoldsForAServerThatIsStartedAlone(t *testing.T) {
	fs := used(t, 1)
	s, _ := mustOpen(t, options(fs, 3))
	check(t, s.SavePromise(zab.Promise{AcceptedEpoch: 3}))
	for _, disk := range []*vfs.Mem{fs.Kill(), vfs.NewMem()} {
		if _, r := mustOpen(t, standalone(disk)); r.Promise.Trusted {
			t.Errorf("it is trusted with a log up to %#x", r.History.Last())
		}
	}
}

func TestSnapshotWithoutPromiseOrLogIsRefused(t *testing.T) {
	fs := withoutRecord(t, withSnapshot(t))
	check(t, txnlog.Erase(fs, "/log"))
	if _, _, err := Open(options(fs, 3)); !errors.Is(err, ErrLogMissing) {
		t.Errorf("got %v", err)
	}
}

func TestInitializeDoesNotEndADistrust(t *testing.T) {
	fs := used(t, 3)
	check(t, fs.FlipByte(segment, 150))
	check(t, vfs.WriteAtomic(fs, "/data/initialize", nil))
	if _, r := mustOpen(t, options(fs, 3)); r.Initialize || r.Promise.Trusted {
		t.Errorf("a damaged server recovers %+v", r)
	}
}

func TestInitializeIsSpentDurably(t *testing.T) {
	fs := vfs.NewMem()
	check(t, fs.MkdirAll("/data"))
	check(t, vfs.WriteAtomic(fs, "/data/initialize", nil))
	mustOpen(t, options(fs, 3))
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		if _, r := mustOpen(t, options(fs.Crash(rng), 3)); r.Initialize || !r.Promise.Trusted {
			t.Fatalf("after a power cut it recovers %+v", r)
		}
	}
}

func TestAnyTraceOfUseIsNotEmpty(t *testing.T) {
	damaged, promised, logless := vfs.NewMem(), vfs.NewMem(), withoutRecord(t, withSnapshot(t))
	for _, fs := range []*vfs.Mem{damaged, promised} {
		s, _ := mustOpen(t, options(fs, 3))
		check(t, s.SavePromise(ownPromise))
	}
	check(t, damaged.FlipByte("/data/promise", 6))
	check(t, txnlog.Erase(logless, "/log"))
	for name, fs := range map[string]*vfs.Mem{
		"a damaged promise": damaged,
		"a promise":         promised,
		"a snapshot":        logless,
		"a log":             withoutRecord(t, used(t, 3)),
	} {
		if empty, err := options(fs, 3).Empty(); empty || err != nil {
			t.Errorf("with only %s, empty is %v, %v", name, empty, err)
		}
	}
}

func TestOfflineLoadRefusesFoldersThatMayLackWrites(t *testing.T) {
	running, logless := used(t, 3), withSnapshot(t)
	mustOpen(t, options(running, 3))
	check(t, txnlog.Erase(logless, "/log"))
	unused := vfs.NewMem()
	mustOpen(t, options(unused, 3))
	for name, fs := range map[string]*vfs.Mem{
		"in use":         running,
		"half installed": halfInstalled(t),
		"logless":        logless,
		"empty":          unused.Kill(),
	} {
		if st, _, err := options(fs, 3).Load(); err == nil {
			st.Close()
			t.Errorf("folders that are %s load", name)
		}
	}
}

func TestSeedPromisesAtLeastItsOwnEpoch(t *testing.T) {
	o := options(vfs.NewMem(), 3)
	check(t, o.Seed(foreignState(t), 0, quiet))
	if p, _, err := o.Promise(); p.AcceptedEpoch != 2 {
		t.Errorf("it stores %+v, %v", p, err)
	}
}

func TestOnlyARecentAndSoundSnapshotIsSent(t *testing.T) {
	fs := withSnapshot(t)
	s, r := mustOpen(t, options(fs, 3))
	zxid := r.State.Zxid
	if _, _, _, err := s.ReadSnapshot(zxid+1, 0, 10); !errors.Is(err, ErrNoSnapshot) {
		t.Errorf("one that is too old gives %v", err)
	}
	if _, piece, _, err := s.ReadSnapshot(zxid, 1<<20, 10); piece != nil || err != nil {
		t.Errorf("past its end is %q, %v", piece, err)
	}
	check(t, fs.FlipByte(s.path(snapshot.FileName(zxid)), 30))
	if _, _, _, err := s.ReadSnapshot(zxid, 0, 10); !errors.Is(err, ErrNoSnapshot) {
		t.Errorf("a damaged one gives %v", err)
	}
}

func TestSnapshotThatWasSetAsideDoesNotComeBack(t *testing.T) {
	damaged := withSnapshot(t)
	check(t, damaged.FlipByte("/data/promise", 6))
	crashEverywhere(t, damaged, func(fs *vfs.Mem, arm func()) error {
		arm()
		_, r, err := Open(options(fs, 3))
		if err == nil {
			r.State.Close()
		}
		return err
	}, func(t *testing.T, fs *vfs.Mem, _ bool) {
		if r, _, err := options(fs, 3).loadRecord(); err == nil && r.intent == steady && len(snapshotZxids(t, fs)) > 0 {
			t.Error("the change is recorded as finished ahead of its renames")
		}
	})
}

func TestUnfinishedSeedIsEmptyEvenInEpochZero(t *testing.T) {
	s, _ := mustOpen(t, options(withSnapshot(t), 3))
	check(t, s.saveRecord(record{intent: seeding}))
	if empty, err := s.Empty(); !empty || err != nil {
		t.Errorf("empty is %v, %v, so the import could not be run again", empty, err)
	}
}

func TestSeedRefusesFoldersInUse(t *testing.T) {
	o := options(used(t, 3), 3)
	mustOpen(t, o)
	if err := o.Seed(foreignState(t), 0, quiet); !errors.Is(err, vfs.ErrLocked) {
		t.Errorf("got %v", err)
	}
}

func TestStoredMembersAreNotGuessed(t *testing.T) {
	logless, damaged := withSnapshot(t), used(t, 3)
	check(t, txnlog.Erase(logless, "/log"))
	if _, err := options(logless, 3).Survey(); !errors.Is(err, ErrLogMissing) {
		t.Errorf("with no log, got %v", err)
	}
	check(t, txnlog.Scan(damaged.Kill(), "/log", func(file string, offset int64, b txn.Batch) error {
		if !b.SetsMembers() {
			return nil
		}
		return damaged.FlipByte(file, offset+50)
	}))
	if members, err := options(damaged, 3).storedMembers(); err == nil {
		t.Errorf("a damaged membership reads as %+v", members)
	}
}

// withDamagedNewestSnapshot returns a disk that also has an older, sound one.
func withDamagedNewestSnapshot(t *testing.T) (*Store, *vfs.Mem) {
	fs := withSnapshot(t)
	s, r := mustOpen(t, options(fs, 3))
	tail, _ := r.History.After(r.State.Zxid)
	check(t, r.State.ApplyBatch(tail[0]))
	info, _, err := s.StepSnapshot(lendOf(r.State))
	check(t, err)
	check(t, fs.FlipByte(s.path(info.Name), 30))
	return s, fs
}

func TestOfflineLoadFallsBackOnAnOlderSnapshot(t *testing.T) {
	_, fs := withDamagedNewestSnapshot(t)
	st, _, err := options(fs.Kill(), 3).Load()
	check(t, err)
	defer st.Close()
	if st.Zxid != ownLast {
		t.Errorf("it loads up to %#x", st.Zxid)
	}
}

func TestShortDiskKeepsTheLastSoundSnapshot(t *testing.T) {
	s, fs := withDamagedNewestSnapshot(t)
	s.RetainSnapshots = 2
	_, err := s.Reclaim(func(Usage) bool { return false })
	if kept := snapshotZxids(t, fs); len(kept) != 2 || !errors.Is(err, snapshot.ErrDamaged) {
		t.Errorf("it keeps %#x, and reports %v", kept, err)
	}
}

func TestMemberWithNoSoundSnapshotStartsUntrusted(t *testing.T) {
	fs := vfs.NewMem()
	o := options(fs, 3)
	check(t, o.Seed(foreignState(t), 0, quiet))
	check(t, fs.FlipByte(o.path(snapshot.FileName(foreignLast)), 30))
	if _, r := mustOpen(t, o); r.Promise.Trusted || r.History.Last() != 0 {
		t.Errorf("it recovers %+v, up to %#x", r.Promise, r.History.Last())
	}
}

func TestStandaloneServerWithoutItsPromiseIsTrusted(t *testing.T) {
	fs := vfs.NewMem()
	check(t, standalone(fs).Seed(foreignState(t), 0, quiet))
	if _, r := mustOpen(t, standalone(withoutRecord(t, fs))); !r.Promise.Trusted {
		t.Error("it would wait for a leader that cannot exist")
	}
}

func TestStoredMembersAreNotReadPastADiskError(t *testing.T) {
	before := withSnapshot(t)
	for n := 1; ; n++ {
		disk := &flakyDisk{before.Kill(), n}
		_, err := options(disk, 3).storedMembers()
		if disk.untilFault > 0 {
			check(t, err)
			return
		}
		if err == nil {
			t.Errorf("fault %d goes unseen, though it may hide a later membership", n)
		}
	}
}

func TestReclaimRemovesNoMoreThanItMust(t *testing.T) {
	fs := withSnapshot(t)
	s, r := mustOpen(t, options(fs, 3))
	tail, _ := r.History.After(r.State.Zxid)
	check(t, r.State.ApplyBatch(tail[0]))
	_, _, err := s.StepSnapshot(lendOf(r.State))
	check(t, err)
	s.RetainSnapshots = 1
	s.Pin(snapshotZxids(t, fs))
	for _, isEnough := range []bool{true, false} {
		u, err := s.Reclaim(func(Usage) bool { return isEnough })
		check(t, err)
		if u.Snapshots == 2 != isEnough || u.Newest.Zxid != ownLast {
			t.Errorf("with enough room: %v, it leaves %+v", isEnough, u)
		}
	}
}
