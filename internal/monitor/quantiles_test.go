package monitor

import (
	"maps"
	"testing"
	"time"
)

func TestQuantilesAreWithinAThousandth(t *testing.T) {
	var times []time.Duration
	for ms := 1000; ms > 0; ms-- {
		times = append(times, time.Duration(ms)*time.Millisecond)
	}
	got := quantilesOf(times)
	want := map[float64]float64{0.5: 500, 0.9: 900, 0.95: 950, 0.99: 990, 0.999: 999}
	if !maps.EqualFunc(got, want, func(got, want float64) bool { return want <= got && got <= want*1.001 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestQuantileOfOneTimeIsThatTime(t *testing.T) {
	for _, took := range []time.Duration{0, time.Microsecond, 2048 * time.Microsecond, 123457 * time.Microsecond, time.Hour} {
		if got, ok := quantilesOf([]time.Duration{took})[0.99]; !ok || got != milliseconds(took) {
			t.Errorf("the quantile of %v is %v ms", took, got)
		}
	}
}

func TestNoTimesHaveNoQuantiles(t *testing.T) {
	if got := quantilesOf(nil); got != nil {
		t.Errorf("got %v", got)
	}
}
