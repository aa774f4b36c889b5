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

// zooKeeperSnapCount is Apache's default. With the suite's larger one, its restart only replays the log.
const zooKeeperSnapCount = "snapCount=100000"

func memory(t *trial) error {
	servers, data := t.largeTree(1_000_000)
	if err := t.weighAndRestart(servers, data, t.options.Runs); err != nil {
		return err
	}
	servers.settings = []string{zooKeeperSnapCount}
	return t.onData(servers, data, func(s subject) error {
		return t.timeRestarts(restartName(data.Keys)+", "+zooKeeperSnapCount, s.nodes[0], func() error { return nil })
	})
}

// memoryLarge fills once, since that takes Apache minutes.
func memoryLarge(t *trial) error {
	servers, data := t.largeTree(10_000_000)
	return t.weighAndRestart(servers, data, 1)
}

func (t *trial) largeTree(fullSize int) (setup, loadgen.Data) {
	const heapMiBPerMillion = 600
	data := loadgen.DefaultData()
	data.Keys = t.scaled(fullSize)
	return setup{servers: 1, heapMiB: heapMiBPerMillion * max(data.Keys, 1_000_000) / 1_000_000}, data
}

// weighAndRestart fills a fresh server for each sample of memory. Only the last is restarted and audited.
func (t *trial) weighAndRestart(servers setup, data loadgen.Data, fills int) error {
	name := memoryName(data.Keys)
	for range fills - 1 {
		err := t.on(servers, func(c *cluster) error {
			data.Server = c.address
			if _, err := loadgen.Create(t.ctx, data); err != nil {
				return err
			}
			return t.weigh(name, c)
		})
		if err != nil {
			return err
		}
	}
	return t.onData(servers, data, func(s subject) error {
		if err := t.weigh(name, s.cluster); err != nil {
			return err
		}
		afterEach := func() error { return t.weigh(name+", after the restart", s.cluster) }
		return t.timeRestarts(restartName(data.Keys), s.nodes[0], afterEach)
	})
}

func (t *trial) weigh(name string, c *cluster) error {
	used, err := c.usage()
	if err == nil {
		t.record(name, mebibytes, used.residentMiB)
	}
	return err
}

// timeRestarts starts each run from the files as the kill left them, since a
// server may write a snapshot as it starts.
func (t *trial) timeRestarts(name string, n *node, afterEach func() error) error {
	n.kill()
	crashed := n.dataDir() + ".crashed"
	if err := os.Rename(n.dataDir(), crashed); err != nil {
		return err
	}
	for range t.options.Runs {
		n.kill()
		if err := replaceTree(n.dataDir(), crashed); err != nil {
			return err
		}
		began := time.Now()
		if err := n.restart(t.ctx); err != nil {
			return err
		}
		t.record(name, milliseconds, millis(time.Since(began)))
		if err := afterEach(); err != nil {
			return err
		}
	}
	return nil
}

// replaceTree makes dir a copy of source. It flushes the copy, so that a server's first fsync does not pay for it.
func replaceTree(dir, source string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
		return err
	}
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
