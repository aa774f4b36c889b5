package soak

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// floors returns the lower quartile of each third of a series. Collections,
// snapshots and stalls raise a figure for a while; only a leak raises its floor.
func floors(series []float64) (thirds [3]float64) {
	for i := range thirds {
		part := slices.Sorted(slices.Values(series[i*len(series)/3 : (i+1)*len(series)/3]))
		thirds[i] = part[len(part)/4]
	}
	return thirds
}

// levelsOff takes the first third as warming up, and lets the floor rise by slack after that.
func levelsOff(series []float64, slack float64) bool {
	thirds := floors(series)
	return thirds[2]-thirds[1] <= slack
}

func TestLevellingOff(t *testing.T) {
	const samples, slack = 360, 3
	rng := rand.New(rand.NewPCG(1, 1))
	busy := func(i float64) float64 { return 60 + math.Mod(i, 11) + 2*rng.Float64() }
	for name, c := range map[string]struct {
		at    func(i float64) float64
		level bool
	}{
		"a sawtooth":              {busy, true},
		"a slow start":            {func(i float64) float64 { return busy(i) - 50*math.Exp(-i/40) }, true},
		"a late burst":            {func(i float64) float64 { return busy(i) + 5*max(0, i-330) }, true},
		"a fall":                  {func(i float64) float64 { return busy(i) - i/10 }, true},
		"a leak below the noise":  {func(i float64) float64 { return busy(i) + i/30 }, false},
		"a leak in steps":         {func(i float64) float64 { return busy(i) + 8*math.Floor(i/100) }, false},
		"a leak that starts late": {func(i float64) float64 { return busy(i) + max(0, i-200)/10 }, false},
	} {
		series := make([]float64, samples)
		for i := range series {
			series[i] = c.at(float64(i))
		}
		if levelsOff(series, slack) != c.level {
			t.Errorf("%s: the floors are %.1f, and level should be %v", name, floors(series), c.level)
		}
	}
}
