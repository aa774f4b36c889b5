package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/paddock/paddock/loadgen"
)

const (
	latencyReads = 0.9
	calmName     = "half of peak, no snapshot"
	snapshotName = "half of peak, during snapshots"
)

// offer records the latency of an open loop, and returns the median of each percentile.
func (t *trial) offer(name string, s subject, rate float64) (medians map[string]float64, err error) {
	load := t.load(loadgen.Reads(latencyReads))
	load.Rate, medians = max(rate, 1), map[string]float64{}
	err = t.repeat(s, load, func(result *loadgen.Result, _ float64) {
		record := func(percentile string, micros int64) {
			medians[percentile] = t.record(name+", "+percentile, milliseconds, float64(micros)/1000).Median
		}
		record("p50", result.Latency.P50)
		record("p99", result.Latency.P99)
		record("p99.99", result.Latency.P9999)
	})
	return medians, err
}

func latency(t *trial) error {
	return t.onData(setup{servers: 1}, loadgen.DefaultData(), func(s subject) error {
		peak, err := t.saturate("peak, 90% reads", s, t.load(loadgen.Reads(latencyReads)))
		if err != nil {
			return err
		}
		for _, percent := range []float64{5, 25, 50, 75, 90} {
			rate := peak * percent / 100
			medians, err := t.offer(fmt.Sprintf("%.0f%% of peak", percent), s, rate)
			if err != nil {
				return err
			}
			for _, percentile := range []string{"p50", "p99", "p99.99"} {
				t.report.plot(Figure{
					Name: "latency-" + percentile, Title: percentile + " latency, 1 server, 90% reads",
					XLabel: "offered operations/s", YLabel: "ms", LogX: true, LogY: true,
				}, t.column, rate, medians[percentile])
			}
		}
		return nil
	})
}

// snapshotLatency first keeps snapshots off, then restarts the server with one due four times a second.
func snapshotLatency(t *trial) error {
	data := loadgen.DefaultData()
	data.Keys = t.scaled(1_000_000)
	never := setup{servers: 1, settings: []string{"snapCount=2000000000", "snapSizeLimitInKb=2000000000"}}
	return t.onData(never, data, func(s subject) error {
		n := s.nodes[0]
		peak, err := t.saturate("peak, 90% reads, "+counted(data.Keys, "znodes"), s, t.load(loadgen.Reads(latencyReads)))
		if err != nil {
			return err
		}
		phase := func(name string, wantSnapshots bool) error {
			before := n.snapshotFiles()
			if _, err := t.offer(name, s, peak/2); err != nil {
				return err
			}
			if wrote := n.snapshotFiles() != before; wrote != wantSnapshots {
				return fmt.Errorf("%s: the snapshot files say otherwise", name)
			}
			return nil
		}
		if err := phase(calmName, false); err != nil {
			return err
		}
		often := fmt.Sprintf("snapCount=%.0f", max(peak/2*(1-latencyReads)/4, 100))
		if err := errors.Join(n.configure(often), n.restart(t.ctx)); err != nil {
			return err
		}
		return phase(snapshotName, true)
	})
}

func (n *node) snapshotFiles() string {
	var names []string
	_ = filepath.WalkDir(n.dataDir(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && strings.Contains(entry.Name(), "snap") {
			names = append(names, entry.Name())
		}
		return nil // files come and go meanwhile
	})
	return strings.Join(names, " ")
}
