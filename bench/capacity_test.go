package bench

import (
	"errors"
	"io"
	"testing"
)

func TestTheSearchEndsJustBelowTheHighestSustainedRate(t *testing.T) {
	const peak = 600_000
	for _, limit := range []float64{6000, 31_000, 179_000, peak} {
		got, err := highestRate(peak, func(rate float64) (bool, error) { return rate <= limit, nil })
		if err != nil || got > limit || got < limit/1.04 {
			t.Errorf("with a limit of %v, got %v: %v", limit, got, err)
		}
	}
}

func TestTheSearchReportsNoRateThatItDidNotSeeSustained(t *testing.T) {
	if got, err := highestRate(1000, func(float64) (bool, error) { return false, nil }); got != 0 || err != nil {
		t.Errorf("with no rate sustained, got %v: %v", got, err)
	}
	if _, err := highestRate(1000, func(float64) (bool, error) { return true, io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("with a failed run, got %v", err)
	}
}
