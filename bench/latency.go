package bench

import (
	"fmt"

	"github.com/paddock/paddock/loadgen"
)

const latencyReads = 0.9

func (t *trial) openLoop(rate float64) loadgen.Load {
	load := t.load(loadgen.Reads(latencyReads))
	load.Rate = max(rate, 1)
	return load
}

// offer records the latency of a load, and returns the median of each percentile.
func (t *trial) offer(name string, s subject, load loadgen.Load) (medians map[string]float64, err error) {
	medians = map[string]float64{}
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
		for _, share := range []float64{5, 25, 50, 75, 90} {
			rate := peak * share / 100
			medians, err := t.offer(fmt.Sprintf("%.0f%% of peak", share), s, t.openLoop(rate))
			if err != nil {
				return err
			}
			for _, percentile := range []string{"p50", "p99", "p99.99"} {
				t.report.plot(Figure{
					Name:   "latency-" + percentile,
					Title:  percentile + " latency, 1 server, 90% reads",
					XLabel: "offered operations/s",
					YLabel: "ms",
					LogX:   true,
					LogY:   true,
				}, t.column, rate, medians[percentile])
			}
		}
		return nil
	})
}
