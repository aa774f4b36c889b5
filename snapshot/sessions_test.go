package snapshot

import (
	"math"
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/testkit/statetest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
)

// hookedFS calls beforeWrite before each write to a file that it creates.
type hookedFS struct {
	vfs.FS
	beforeWrite func()
}

type hookedFile struct {
	vfs.File
	beforeWrite func()
}

func (fs hookedFS) Create(path string) (vfs.File, error) {
	file, err := fs.FS.Create(path)
	return hookedFile{file, fs.beforeWrite}, err
}

func (f hookedFile) WriteAt(b []byte, offset int64) (int, error) {
	f.beforeWrite()
	return f.File.WriteAt(b, offset)
}

func TestSessionsAreThoseAtTheEndAndTakeBoundedSteps(t *testing.T) {
	const chunkBytes, sessionBytes = 1000, 300
	for seed := range uint64(5) {
		s := state.New()
		churn := statetest.NewChurn(seed, 2000)
		churn.Apply(s, 10_000)
		want := statetest.DescribeSessions(s.SessionsAfter(math.MinInt64))

		var w *Writer
		var writes, mostPending int
		fs := hookedFS{vfs.NewMem(), func() {
			writes++
			mostPending = max(mostPending, len(w.plain))
			churn.Apply(s, 100)
		}}
		w = Begin(fs, dir, s, chunkBytes)
		if !w.Copy(s) || len(w.plain) > chunkBytes {
			t.Fatalf("seed %d: a walk of four nodes is unfinished, or copied %d bytes", seed, len(w.plain))
		}
		must(t, w.Flush())
		info, err := w.Finish(nil)
		must(t, err)
		s.Close()
		if writes < 50 || mostPending > chunkBytes+sessionBytes {
			t.Errorf("seed %d: %d writes, with up to %d bytes waiting", seed, writes, mostPending)
		}

		loaded, err := Load(fs, dir+info.Name)
		must(t, err)
		loaded.CheckInvariants()
		if !slices.Equal(statetest.DescribeSessions(loaded.SessionsAfter(math.MinInt64)), want) {
			t.Errorf("seed %d: the file does not hold the sessions of its zxid", seed)
		}
		loaded.Close()
	}
}
