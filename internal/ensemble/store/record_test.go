package store

import (
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/txnlog"
)

// The first release reads the start and the checksum of version 1, and refuses version 2.
func TestRecordOnDisk(t *testing.T) {
	folder := member.Folder{ID: 5, Joined: 6}
	const extras = "04000000" + "0500000000000000" + "0600000000000000"
	for want, p := range map[string]zab.Promise{
		"01030000000100":                      ownPromise,
		"01030000000000" + extras:             {AcceptedEpoch: 3, Doubt: 4, Folder: folder},
		"0103000000000000000000" + extras[8:]: {AcceptedEpoch: 3, Folder: folder},
		"02030000000000" + extras:             {AcceptedEpoch: 3, Doubt: 4, Folder: folder, Level: member.LevelFolders},
	} {
		s, _ := mustOpen(t, options(vfs.NewMem(), 3))
		check(t, s.SavePromise(p))
		data, err := vfs.ReadFile(s.FS, s.path(recordName))
		check(t, err)
		loaded, _, err := s.Promise()
		if got := hex.EncodeToString(data[4 : len(data)-4]); got != want || loaded != p || err != nil {
			t.Errorf("%+v is stored as %s, and loads as %+v, %v", p, got, loaded, err)
		}
	}
}

func TestFolderOfALaterLevelIsRefusedAndKept(t *testing.T) {
	fs := used(t, 3)
	s, _ := mustOpen(t, options(fs, 3))
	check(t, s.SavePromise(zab.Promise{AcceptedEpoch: 3, Level: member.NewestLevel + 1}))
	check(t, s.Close())
	_, _, err := Open(options(fs, 3))
	names := strings.Join(fileNames(t, fs), " ")
	if err == nil || !strings.Contains(err.Error(), "later release") || strings.Contains(names, asidePrefix) {
		t.Errorf("got %v, leaving %s", err, names)
	}
}

func TestDoubtIsStoredBeforeTheLastBatchIsCut(t *testing.T) {
	running := used(t, 3)
	s, _ := mustOpen(t, options(running, 3))
	last := txn.NewBatch(txn.Header{Prev: ownLast, First: ownLast + 1, Count: 1}, new(txn.Txn).Append(nil))
	check(t, s.Log().Append(last))
	check(t, s.Log().Sync())
	if _, r := mustOpen(t, options(running.Kill(), 3)); r.Promise != ownPromise {
		t.Errorf("a kill alone leaves %+v", r.Promise)
	}

	damaged := running.Crash(rand.New(rand.NewPCG(1, 2)))
	check(t, txnlog.Scan(running, "/log", func(file string, offset int64, b txn.Batch) error {
		if b.Last() != last.Last() {
			return nil
		}
		return damaged.FlipByte(file, offset+50)
	}))
	crashEverywhere(t, damaged, func(fs *vfs.Mem, arm func()) error {
		arm()
		_, r, err := Open(options(fs, 3))
		if err == nil {
			r.State.Close()
		}
		return err
	}, func(t *testing.T, fs *vfs.Mem, _ bool) {
		_, r := mustOpen(t, options(fs, 3))
		if r.History.Last() != ownLast || r.Promise.Doubt != ownPromise.AcceptedEpoch || !r.Promise.Trusted {
			t.Errorf("recovered %#x, %+v", r.History.Last(), r.Promise)
		}
	})
}
