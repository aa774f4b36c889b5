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
	return t.onData(setup{servers: 1}, loadgen.DefaultData(), func(s subject) (err error) {
		if t.wants("reads") {
			_, err = t.saturate(readsName, s, t.load(loadgen.Reads(1)))
		}
		if err == nil && t.wants("writes") {
			_, err = t.saturate(writesName, s, t.load(loadgen.Reads(0)))
		}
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

// workload is one case of the workloads experiment.
type workload struct {
	caseName, name                 string
	mix                            loadgen.Mix
	connections, window, valueSize int
	keys                           int
}

func allWorkloads(scale float64) []workload {
	keys := loadgen.DefaultData().Keys
	million := scaled(1_000_000, scale)
	return []workload{
		{"mostly-reads", mostlyReadsName, loadgen.Reads(0.9), 16, 128, 100, keys},
		{"large-writes", largeWritesName, loadgen.Reads(0), 16, 128, 1024, keys},
		{"million-keys", "1 server, writes over " + counted(million, "keys"), loadgen.Reads(0), 16, 128, 100, million},
		{"creates", "1 server, creates and deletes", loadgen.Mix{Create: 1, Delete: 1}, 16, 128, 100, keys},
		{"single-write", singleWriteName, loadgen.Reads(0), 1, 1, 100, keys},
		{"many-clients", manyClientsName, loadgen.Reads(0.9), 256, 1, 100, keys},
	}
}

func workloadCases() (names []string) {
	for _, w := range allWorkloads(1) {
		names = append(names, w.caseName)
	}
	return names
}

func workloads(t *trial) error {
	for _, w := range allWorkloads(t.options.Scale) {
		if !t.wants(w.caseName) {
			continue
		}
		data := loadgen.DefaultData()
		data.Keys = w.keys
		data.ValueSize = w.valueSize
		load := t.load(w.mix)
		load.Connections, load.Window = w.connections, w.window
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
	return t.saturateAndWeigh(counted(load.Connections, "sessions"), load)
}

const outstandingConnections, outstandingWindow = 200, 1000

func outstandingName(scale float64) string {
	return counted(scaled(outstandingConnections, scale)*outstandingWindow, "writes in flight")
}

func outstanding(t *trial) error {
	load := t.load(loadgen.Reads(0))
	load.Connections, load.Window = t.scaled(outstandingConnections), outstandingWindow
	return t.saturateAndWeigh(outstandingName(t.options.Scale), load)
}

func peakMemoryName(load string) string { return load + ", peak memory" }

// saturateAndWeigh records the throughput of a load, and the most memory that the server held under it.
func (t *trial) saturateAndWeigh(name string, load loadgen.Load) error {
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
