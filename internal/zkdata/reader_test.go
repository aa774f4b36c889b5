package zkdata

import (
	"bytes"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/vfs"
)

// replaceFiles makes the folder hold content, and nothing else.
func replaceFiles(t *testing.T, f Folders, content files) {
	names, err := f.FS.List(f.snapshotDir())
	must(t, err)
	for _, name := range names {
		must(t, f.FS.Remove(f.snapshotDir()+"/"+name))
	}
	for name, data := range content {
		must(t, vfs.WriteAtomic(f.FS, f.snapshotDir()+"/"+name, data))
	}
}

// follow shows a Reader each stage of a folder, and requires the result of a single reading of the last.
func follow(t *testing.T, stages ...files) (restarts int) {
	t.Helper()
	var logged bytes.Buffer
	r := Reader{Folders: folder(t, nil), Logger: slog.New(slog.NewTextHandler(&logged, nil))}
	defer r.Close()
	for i, stage := range stages {
		replaceFiles(t, r.Folders, stage)
		if i < len(stages)-1 {
			_, err := r.Advance()
			must(t, err)
		}
	}
	got, err := r.Finish()
	must(t, err)
	defer got.State.Close()
	want := load(t, stages[len(stages)-1])
	if got.State.Zxid != want.Zxid || describe(got.State) != describe(want) {
		t.Errorf("got zxid %#x with\n%s\nwant %#x with\n%s", got.State.Zxid, describe(got.State), want.Zxid, describe(want))
	}
	return strings.Count(logged.String(), "files again")
}

func snapshotAfter(t *testing.T, records ...record) []byte {
	return snapshotOf(t, load(t, files{"snapshot.0": emptySnapshot(t), "log.1": logOf(1, records...)}))
}

func TestFollowingGrowthNeverStartsAgain(t *testing.T) {
	records := sampleRecords()
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 0))
		current := files{"snapshot.0": emptySnapshot(t)}
		stages := []files{maps.Clone(current)}
		grow := func(name string, whole []byte, padding int) {
			for n := 0; n < len(whole); {
				n = min(len(whole), n+rng.IntN(150))
				current[name] = slices.Concat(whole[:n], make([]byte, padding))
				if n < fileHeaderBytes {
					current[name] = nil // ZooKeeper writes the header in one piece
				}
				stages = append(stages, maps.Clone(current))
			}
		}
		for done, zxid := 0, int64(0); done < len(records); {
			n := min(len(records)-done, 1+rng.IntN(6))
			if rng.IntN(3) == 0 {
				zxid = (zxid>>32 + 1) << 32
			}
			grow(logName(zxid+1), logOf(zxid+1, records[done:done+n]...), 200*rng.IntN(2))
			done += n
			zxid += int64(n)
			if rng.IntN(2) == 0 {
				content := snapshotOf(t, load(t, current))
				current[SnapshotName(zxid)] = content[:len(content)/2]
				stages = append(stages, maps.Clone(current))
				current[SnapshotName(zxid)] = content
			}
		}
		if restarts := follow(t, append(stages, current)...); restarts > 0 {
			t.Errorf("seed %d: started again %d times", seed, restarts)
		}
	}
}

func TestFollowingStartsAgain(t *testing.T) {
	const epoch2 = 2 << 32
	empty := emptySnapshot(t)
	a, b, c := persistent("/a", 1), persistent("/b", 2), persistent("/c", 2)
	next := logOf(epoch2+1, persistent("/next", 3))
	leaders := snapshotAfter(t, a, c)
	before := files{"snapshot.0": empty, "log.1": logOf(1, a, b)}
	with := func(more files) files {
		all := maps.Clone(before)
		maps.Copy(all, more)
		return all
	}
	for name, stages := range map[string][]files{
		"a truncated log":          {before, with(files{"log.1": logOf(1, a), "log.200000001": next})},
		"a log that was rewritten": {before, with(files{"log.1": logOf(1, a, c)})},
		"a log that truncation deleted": {
			{"snapshot.0": empty, "log.1": logOf(1, a), "log.2": logOf(2, b)},
			{"snapshot.0": empty, "log.1": logOf(1, a), "log.200000001": next},
		},
		"a leader's snapshot, ahead":            {before, with(files{"snapshot.9": leaders})},
		"a leader's snapshot, then a new epoch": {before, with(files{"snapshot.9": leaders, "log.200000001": next})},
		"a leader's snapshot that opens an epoch": {
			before, with(files{"log.200000001": next}), with(files{"snapshot.200000000": leaders, "log.200000001": next}),
		},
		"a leader's snapshot, written slowly": {
			before, with(files{"snapshot.9.tmp": leaders[:40]}), with(files{"snapshot.9": leaders}),
		},
		"a leader's snapshot that has been purged": {
			before, {"log.1": before["log.1"], "log.200000001": next, "snapshot.200000001": leaders},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if restarts := follow(t, stages...); restarts != 1 {
				t.Errorf("started again %d times", restarts)
			}
		})
	}
}

func TestFollowingFindsDamageAtTheEnd(t *testing.T) {
	records := sampleRecords()[:4]
	r := Reader{Folders: folder(t, files{"snapshot.0": emptySnapshot(t), "log.1": logOf(1, records[0])}), Logger: slog.New(slog.DiscardHandler)}
	defer r.Close()
	_, err := r.Advance()
	must(t, err)
	bad := logOf(1, records...)
	bad[len(logOf(1, records[:2]...))-1] = 0
	replaceFiles(t, r.Folders, files{"snapshot.0": emptySnapshot(t), "log.1": bad})
	if _, err := r.Finish(); err == nil || !strings.Contains(err.Error(), "others follow it") {
		t.Errorf("got %v", err)
	}
}

func TestTrustEmptySnapshot(t *testing.T) {
	log := logOf(1<<32|1, sampleRecords()...)
	r := Reader{Folders: folder(t, files{"log.100000001": log}), TrustEmptySnapshot: true, Logger: slog.New(slog.DiscardHandler)}
	loaded, err := r.Finish()
	must(t, err)
	defer loaded.State.Close()
	if got, want := describe(loaded.State), describe(load(t, files{"snapshot.0": emptySnapshot(t), "log.100000001": log})); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestFollowingRefusesWhatTheImportWould(t *testing.T) {
	log := logOf(1, sampleRecords()[0], ephemeral("/e", 1), persistent("/e/child", 1))
	content := files{"snapshot.0": emptySnapshot(t), "log.1": log}
	r := Reader{Folders: folder(t, content), Logger: slog.New(slog.DiscardHandler)}
	defer r.Close()
	if _, err := r.Advance(); err == nil || !strings.Contains(err.Error(), `"/e" has children`) {
		t.Errorf("got %v", err)
	}
}
