package bench

import (
	"fmt"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/loadgen"
)

// Names of the measurements that have targets.
const (
	readsName          = "1 server, reads"
	writesName         = "1 server, writes"
	mostlyReadsName    = "1 server, 90% reads"
	largeWritesName    = "1 server, 1 KiB writes"
	singleWriteName    = "one write at a time"
	manyClientsName    = "256 clients with one request each, 90% reads"
	ensembleWritesName = "3 servers, writes"
	electionsName      = "3 servers, elections under load"
)

func throughput(t *trial) error {
	return t.onData(setup{servers: 1}, loadgen.DefaultData(), func(s subject) error {
		if _, err := t.saturate(readsName, s, t.load(loadgen.Reads(1))); err != nil {
			return err
		}
		_, err := t.saturate(writesName, s, t.load(loadgen.Reads(0)))
		return err
	})
}

// Each protocol gets new servers, since a log gets faster once it has files to recycle.
func ensemble(t *trial) error {
	return t.inBothProtocols(func(t *trial) error {
		return t.onData(setup{servers: 3}, loadgen.DefaultData(), func(s subject) error {
			before, err := t.epoch(s.address)
			if err != nil {
				return err
			}
			if _, err := t.saturate(ensembleWritesName, s, t.load(loadgen.Reads(0))); err != nil {
				return err
			}
			after, err := t.epoch(s.address)
			if err == nil {
				t.record(electionsName, count, float64(after-before))
			}
			return err
		})
	})
}

// epoch is that of a write made now. Every election raises it.
func (t *trial) epoch(address string) (int64, error) {
	c, err := t.connect(address)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	node, err := c.Create(t.ctx, "/bench-", nil, client.Ephemeral(), client.Sequential())
	return node.Stat.Czxid >> 32, err
}

func workloads(t *trial) error {
	for _, w := range []struct {
		name                           string
		mix                            loadgen.Mix
		connections, window, valueSize int
	}{
		{mostlyReadsName, loadgen.Reads(0.9), 16, 128, 100},
		{largeWritesName, loadgen.Reads(0), 16, 128, 1024},
		{"1 server, creates and deletes", loadgen.Mix{Create: 1, Delete: 1}, 16, 128, 100},
		{singleWriteName, loadgen.Reads(0), 1, 1, 100},
		{manyClientsName, loadgen.Reads(0.9), 256, 1, 100},
	} {
		data, load := loadgen.DefaultData(), t.load(w.mix)
		data.ValueSize, load.Connections, load.Window = w.valueSize, w.connections, w.window
		err := t.onData(setup{servers: 1}, data, func(s subject) error {
			_, err := t.saturate(w.name, s, load)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

func sessions(t *trial) error {
	load := t.load(loadgen.Reads(0.9))
	load.Connections, load.Window = t.scaled(10_000), 1
	return t.crowd(counted(load.Connections, "sessions"), load)
}

const outstandingConnections, outstandingWindow = 200, 1000

func outstandingName(scale float64) string {
	return counted(scaled(outstandingConnections, scale)*outstandingWindow, "writes in flight")
}

func outstanding(t *trial) error {
	load := t.load(loadgen.Reads(0))
	load.Connections, load.Window = t.scaled(outstandingConnections), outstandingWindow
	return t.crowd(outstandingName(t.options.Scale), load)
}

func peakMemoryName(load string) string { return load + ", peak memory" }

// crowd records the throughput of a load, and the most memory that the server held under it.
func (t *trial) crowd(name string, load loadgen.Load) error {
	return t.onData(setup{servers: 1}, loadgen.DefaultData(), func(s subject) error {
		var peakMiB float64
		load.Interval = 50 * time.Millisecond
		load.OnProgress = func(loadgen.Progress) {
			now, _ := s.usage() // saturate fails if this does
			peakMiB = max(peakMiB, now.residentMiB)
		}
		_, err := t.saturate(name, s, load)
		if err == nil && peakMiB > 0 {
			t.record(peakMemoryName(name), mebibytes, peakMiB)
		}
		return err
	})
}
