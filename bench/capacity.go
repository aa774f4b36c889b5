package bench

import (
	"math"
	"time"

	"github.com/paddock/paddock/loadgen"
)

const (
	capacityName = "highest rate with p99 under 10 ms, 90% reads"
	capacityP99  = 10 * time.Millisecond
	// A search covers the rates from the peak down to peak/searchRange, and ends with a step of 4%.
	searchRange = 128
	searchSteps = 7
)

// capacity finds the load that an operator can plan for. Each run is a whole search.
func capacity(t *trial) error {
	return t.onData(setup{servers: 1}, loadgen.DefaultData(), func(s subject) error {
		peak, err := t.saturate("closed loop, 90% reads", s, t.load(loadgen.Reads(latencyReads)))
		if err != nil {
			return err
		}
		for range t.options.Runs {
			rate, err := highestRate(peak, func(rate float64) (bool, error) { return t.sustains(s, rate) })
			if err != nil {
				return err
			}
			t.record(capacityName, perSecond, rate)
		}
		return nil
	})
}

// sustains reports whether one run of an open loop sent every request and kept p99 under the limit.
func (t *trial) sustains(s subject, rate float64) (bool, error) {
	load := t.openLoop(rate)
	load.Warmup = t.briefWarmup()
	result, _, err := t.runLoad(s, load)
	if err != nil {
		return false, err
	}
	p99 := time.Duration(result.Latency.P99) * time.Microsecond
	t.logf("at %s, p99 is %s", perSecond.format(rate), milliseconds.format(millis(p99)))
	t.endTurn()
	return p99 < capacityP99 && result.Unsent == 0 && result.Operations > 0, nil
}

// highestRate bisects on a logarithmic scale. It returns the highest rate that it saw sustained, or 0.
func highestRate(peak float64, sustains func(rate float64) (bool, error)) (highest float64, err error) {
	low, high := peak/searchRange, peak
	for range searchSteps {
		rate := math.Sqrt(low * high)
		sustained, err := sustains(rate)
		if err != nil {
			return 0, err
		}
		if sustained {
			highest = rate
			low = rate
		} else {
			high = rate
		}
	}
	return highest, nil
}
