package offline

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/testkit/statetest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/snapshot"
)

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustFail(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want %q", err, want)
	}
}

func on(fs vfs.FS) store.Folders { return store.Folders{FS: fs, DataDir: "/data", LogDir: "/log"} }

func importer(f store.Folders, hasPeers bool) Importer {
	return Importer{Reader: &zkdata.Reader{Folders: zkdata.Folders(f), Logger: quiet()}, HasPeers: hasPeers}
}

func stateAfter(t *testing.T, batches int) *state.State {
	st, history := state.New(), statetest.NewHistory(1)
	t.Cleanup(st.Close)
	for range batches {
		must(t, st.ApplyBatch(history.Next()))
	}
	return st
}

// zooKeeperWrites adds a snapshot to ZooKeeper's folder, and returns its zxid.
func zooKeeperWrites(t *testing.T, f store.Folders, batches int) int64 {
	st := stateAfter(t, batches)
	var content bytes.Buffer
	must(t, zkdata.WriteSnapshot(&content, st))
	must(t, f.FS.MkdirAll("/data/version-2"))
	must(t, vfs.WriteAtomic(f.FS, "/data/version-2/"+zkdata.SnapshotName(st.Zxid), content.Bytes()))
	return st.Zxid
}

// paddockServes leaves the folders as a server would, and returns their zxid.
func paddockServes(t *testing.T, f store.Folders) int64 {
	st := stateAfter(t, 70)
	st.Members = member.Set{Ensemble: 1, Members: []member.Member{{ID: 1}}}
	must(t, f.Seed(st, 0, quiet()))
	return st.Zxid
}

func wantZxid(t *testing.T, f store.Folders, want int64) {
	t.Helper()
	st, _, err := f.Load()
	must(t, err)
	defer st.Close()
	if st.Zxid != want {
		t.Fatalf("the folders are at zxid %#x, want %#x", st.Zxid, want)
	}
}

func wantEmpty(t *testing.T, f store.Folders) {
	t.Helper()
	if empty, err := f.Empty(); !empty || err != nil {
		t.Fatalf("the folders are not empty (%v)", err)
	}
}

func wipe(t *testing.T, f store.Folders) {
	for _, dir := range []string{f.DataDir, f.LogDir} {
		names, err := f.FS.List(dir)
		must(t, err)
		for _, name := range names {
			if name != markerName && name != zkdata.Subfolder {
				must(t, f.FS.Remove(filepath.Join(dir, name)))
			}
		}
	}
}

func TestEmptyFolderIsNoImport(t *testing.T) {
	f := on(vfs.NewMem())
	must(t, f.FS.MkdirAll("/data/version-2"))
	must(t, importer(f, false).Run())
	wantEmpty(t, f)
}

func TestInterruptedImport(t *testing.T) {
	for _, replacing := range []bool{false, true} {
		for n, finished := 1, false; !finished; n++ {
			disk := vfs.NewMem()
			if replacing {
				zooKeeperWrites(t, on(disk), 10)
				must(t, importer(on(disk), true).Run())
			}
			zxid := zooKeeperWrites(t, on(disk), 50)
			disk.FailAfter(n, errors.New("power cut"))
			finished = importer(on(disk), true).Run() == nil
			for _, left := range []*vfs.Mem{disk.Kill(), disk.Crash(rand.New(rand.NewPCG(1, uint64(n))))} {
				f := on(left)
				must(t, importer(f, true).Run())
				wantZxid(t, f, zxid)
				served := paddockServes(t, f)
				must(t, importer(f, true).Run())
				wantZxid(t, f, served)
			}
		}
	}
}

func TestStaleCopyIsRefused(t *testing.T) {
	f := on(vfs.NewMem())
	first := zooKeeperWrites(t, f, 10)
	must(t, importer(f, false).Run())
	served := paddockServes(t, f)
	later := zooKeeperWrites(t, f, 50)
	mustFail(t, importer(f, false).Run(), zkdata.SnapshotName(later)+" is new")

	for _, zxid := range []int64{later, first} {
		must(t, f.FS.Remove("/data/version-2/"+zkdata.SnapshotName(zxid)))
		must(t, importer(f, false).Run())
		wantZxid(t, f, served)
	}
}

func TestZooKeeperAfterPaddockIsNoticed(t *testing.T) {
	f := on(vfs.NewMem())
	paddockServes(t, f)
	zooKeeperWrites(t, f, 10)
	mustFail(t, importer(f, false).Run(), "may be stale")
}

func TestWipedServerDoesNotImportAgain(t *testing.T) {
	f := on(vfs.NewMem())
	zxid := zooKeeperWrites(t, f, 10)
	must(t, importer(f, true).Run())
	wipe(t, f)
	must(t, importer(f, true).Run())
	wantEmpty(t, f)
	mustFail(t, importer(f, false).Run(), "delete /data/"+markerName)

	must(t, f.FS.Remove(markerPath(f)))
	must(t, importer(f, false).Run())
	wantZxid(t, f, zxid)
}

func TestRestoreSupersedesZooKeeperAndEarlierRestores(t *testing.T) {
	f := on(vfs.NewMem())
	zooKeeperWrites(t, f, 10)
	info, err := snapshot.Write(f.FS, "/", stateAfter(t, 50))
	must(t, err)
	o := RestoreOptions{From: "/" + info.Name, AfterEpoch: 1 << 20}
	_, err = Restore(f, o, quiet())
	mustFail(t, err, "--force")

	o.Force = true
	for _, o.AfterEpoch = range []uint32{1 << 20, 0} {
		_, err = Restore(f, o, quiet())
		must(t, err)
		must(t, importer(f, false).Run())
		st, promise, err := f.Load()
		must(t, err)
		if st.Zxid>>32 != info.Zxid>>32+restoreEpochGap || promise.AcceptedEpoch != 1<<20 || st.SessionCount()+st.EphemeralCount() > 0 {
			t.Errorf("zxid %#x, %+v, %d sessions", st.Zxid, promise, st.SessionCount())
		}
		st.Close()
	}
}

func TestRecoverRefusesAMemberThatHoldsNothing(t *testing.T) {
	f := on(vfs.NewMem())
	s, recovered, err := store.Open(store.Options{Folders: f, Rand: rand.New(rand.NewPCG(1, 1)), Logger: quiet()})
	must(t, err)
	recovered.State.Close()
	must(t, errors.Join(s.SavePromise(zab.Promise{AcceptedEpoch: 3}), s.Close()))
	_, err = Recover(f, quiet())
	mustFail(t, err, "holds nothing")
}

func TestMisplacedFilesAreRefused(t *testing.T) {
	for want, paths := range map[string][]string{
		"are swapped":               {"/log/version-2/snapshot.0", "/data/version-2/log.1"},
		"is in dataLogDir":          {"/log/version-2/snapshot.0"},
		"is in dataDir":             {"/data/version-2/log.1"},
		"is directly in dataDir":    {"/data/snapshot.0"},
		"is directly in dataLogDir": {"/log/log.1"},
	} {
		f := on(vfs.NewMem())
		for _, path := range paths {
			must(t, f.FS.MkdirAll(filepath.Dir(path)))
			must(t, vfs.WriteAtomic(f.FS, path, []byte("ZKLG")))
		}
		mustFail(t, importer(f, false).Run(), want)
		wantEmpty(t, f)

		// A server that has data of its own still starts.
		paddockServes(t, f)
		must(t, importer(f, false).Run())
	}
}

func TestWhatCanBeTakenOver(t *testing.T) {
	f := on(vfs.NewMem())
	mustFail(t, importer(f, true).CheckCanTakeOver(false), "nothing to take over")
	zooKeeperWrites(t, f, 10)
	must(t, importer(f, true).CheckCanTakeOver(true))

	// ZooKeeper may come back to a member whose import never served.
	must(t, importer(f, true).Run())
	must(t, importer(f, true).CheckCanTakeOver(true))

	paddockServes(t, f)
	must(t, importer(f, true).CheckCanTakeOver(false))
	mustFail(t, importer(f, true).CheckCanTakeOver(true), "already taken over")
}
