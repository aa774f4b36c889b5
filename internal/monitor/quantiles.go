package monitor

import (
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// quantilesOf returns the reported quantiles of times, in milliseconds, or nil if there are no times.
// The histogram is made for each report, so that a stage pays only for noting a time.
func quantilesOf(times []time.Duration) map[float64]float64 {
	if len(times) == 0 {
		return nil
	}
	const significantDigits = 3
	longest := slices.Max(times)
	histogram := hdrhistogram.New(1, longest.Microseconds(), significantDigits)
	for _, took := range times {
		_ = histogram.RecordValue(took.Microseconds()) // its range covers them all
	}
	quantiles := map[float64]float64{}
	for _, q := range []float64{0.5, 0.9, 0.95, 0.99, 0.999} {
		// The histogram rounds up, and no quantile may exceed the maximum that is reported beside it.
		rounded := time.Duration(histogram.ValueAtPercentile(100*q)) * time.Microsecond
		quantiles[q] = milliseconds(min(rounded, longest))
	}
	return quantiles
}
