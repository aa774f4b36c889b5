package bench

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/paddock/paddock/loadgen"
)

func memoryName(znodes int) string  { return "memory, " + counted(znodes, "znodes") }
func restartName(znodes int) string { return "restart, " + counted(znodes, "znodes") }

func memory(fullSize int) func(*trial) error {
	const heapMiBPerMillion = 600
	return func(t *trial) error {
		data := loadgen.DefaultData()
		data.Keys = t.scaled(fullSize)
		heapMiB := heapMiBPerMillion * max(data.Keys, 1_000_000) / 1_000_000
		return t.onData(setup{servers: 1, heapMiB: heapMiB}, data, func(s subject) error {
			used, err := s.usage()
			if err != nil {
				return err
			}
			t.record(memoryName(data.Keys), mebibytes, used.residentMiB)
			return t.timeRestarts(s.nodes[0], data.Keys)
		})
	}
}

// timeRestarts starts each run from the files as the kill left them, since a
// server may write a snapshot as it starts.
func (t *trial) timeRestarts(n *node, znodes int) error {
	n.kill()
	crashed := n.dataDir() + ".crashed"
	if err := os.Rename(n.dataDir(), crashed); err != nil {
		return err
	}
	for range t.options.Runs {
		n.kill()
		if err := errors.Join(os.RemoveAll(n.dataDir()), os.CopyFS(n.dataDir(), os.DirFS(crashed)), flushTree(n.dataDir())); err != nil {
			return err
		}
		began := time.Now()
		if err := n.restart(t.ctx); err != nil {
			return err
		}
		t.record(restartName(znodes), milliseconds, millis(time.Since(began)))
		used, err := n.usage()
		if err != nil {
			return err
		}
		t.record(memoryName(znodes)+", after the restart", mebibytes, used.residentMiB)
	}
	return nil
}

// flushTree keeps a server's first fsync from paying for the copy of its files.
func flushTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}
