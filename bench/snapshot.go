package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"github.com/paddock/paddock/loadgen"
)

const (
	calmName     = "half of peak, no snapshot"
	snapshotName = "half of peak, during snapshots"
)

// snapshotLatency measures with a snapshot due four times a second, and then with none.
// The calm phase comes last so that it too has log files to recycle: a log that must
// grow is slower, which would flatter the ratio.
func snapshotLatency(t *trial) error {
	const never = "snapCount=2000000000"
	data := loadgen.DefaultData()
	data.Keys = t.scaled(1_000_000)
	servers := setup{servers: 1, settings: []string{never, "snapSizeLimitInKb=2000000000"}}
	return t.onData(servers, data, func(s subject) error {
		n := s.nodes[0]
		peakName := "peak, 90% reads, " + counted(data.Keys, "znodes")
		peak, err := t.saturate(peakName, s, t.load(loadgen.Reads(latencyReads)))
		if err != nil {
			return err
		}
		phase := func(name, snapCount string, wantSnapshots bool) error {
			if err := errors.Join(n.configure(snapCount), n.restart(t.ctx)); err != nil {
				return err
			}
			var before fileSizes
			wrongRuns := 0
			load := t.openLoop(peak / 2)
			load.OnStart = func() { before = n.snapshotFiles() }
			load.OnEnd = func() {
				if n.snapshotFiles().writtenSince(before) != wantSnapshots {
					wrongRuns++
				}
			}
			if _, err := t.offer(name, s, load); err != nil || wrongRuns == 0 {
				return err
			}
			return fmt.Errorf("%s: the snapshot files say otherwise in %d of %d runs", name, wrongRuns, t.options.Runs)
		}
		often := fmt.Sprintf("snapCount=%.0f", max(peak/2*(1-latencyReads)/4, 100))
		if err := phase(snapshotName, often, true); err != nil {
			return err
		}
		return phase(calmName, never, false)
	})
}

// fileSizes holds bytes by path.
type fileSizes map[string]int64

// writtenSince counts a file that grew, since one snapshot can outlast a run, and not one that was purged.
func (now fileSizes) writtenSince(before fileSizes) bool {
	for path, size := range now {
		if was, existed := before[path]; !existed || size > was {
			return true
		}
	}
	return false
}

// finished drops the snapshots that Paddock is still writing.
func (now fileSizes) finished() fileSizes {
	maps.DeleteFunc(now, func(path string, _ int64) bool { return filepath.Ext(path) == ".writing" })
	return now
}

func (n *node) snapshotFiles() fileSizes {
	sizes := fileSizes{}
	_ = filepath.WalkDir(n.dataDir(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(entry.Name(), "snap") {
			if info, err := entry.Info(); err == nil {
				sizes[path] = info.Size()
			}
		}
		return nil // files come and go meanwhile
	})
	return sizes
}
