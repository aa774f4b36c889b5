package bench

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
)

// The expected values are from the binomial distribution, as in tables of the sign test.
func TestMedianInterval(t *testing.T) {
	for _, c := range []struct {
		pairs, outside int
		confidence     float64
	}{
		{1, 0, 0}, {2, 0, 0.5}, {5, 0, 0.9375}, {6, 0, 0.9688}, {9, 1, 0.9609}, {20, 5, 0.9586}, {100, 39, 0.9648},
	} {
		outside, confidence := medianInterval(c.pairs)
		if outside != c.outside || math.Abs(confidence-c.confidence) > 0.0001 {
			t.Errorf("%d pairs: %d outside, confidence %v", c.pairs, outside, confidence)
		}
	}
}

func TestPairsSwapTheirOrderAndGiveRatios(t *testing.T) {
	o := AgainstOptions("old")
	report := &Report{Options: o}
	var order []string
	Experiment{Name: "throughput", run: func(t *trial) error {
		order = append(order, t.column)
		pair := float64((len(order) - 1) / 2)
		drift := 100 * (1 + pair) // which both builds feel, and the ratios do not
		gain := 1.0
		noise := 1.0
		if t.column == paddock {
			gain = 1.5 + pair/10
			noise = 0.75 + pair/10
		}
		t.record("rate", perSecond, drift*gain).CPUMicros = []float64{1 / gain}
		t.record("delay", milliseconds, drift*gain)
		t.record("noisy", perSecond, drift*noise)
		t.record("elections", count, 0)
		return nil
	}}.runPairs(t.Context(), &o, report)

	if want := slices.Repeat([]string{paddock, baseline, baseline, paddock}, 3); !slices.Equal(order, want) {
		t.Errorf("the runs came as %v", order)
	}
	page := strings.Join(strings.Fields(report.Markdown()), " ")
	for _, want := range []string{
		"| rate | 615/s | 350/s | 1.750 | 1.500 to 2.000 (97%) | 6 | better |",
		"| rate, CPU for one operation | 0.572 µs | 1 µs | 1.750 |",
		"| 0.572 | 0.500 to 0.667 (97%) | 6 | WORSE |",
		"| 1.000 | 0.750 to 1.250 (97%) | 6 | no clear difference |",
		"| elections | 0 | 0 | | | 6 | |",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is not in\n%s", want, report.Markdown())
		}
	}
}

func TestAFailedPairGivesNoRatio(t *testing.T) {
	o := AgainstOptions("old")
	report := new(Report)
	runs := 0
	Experiment{Name: "e", run: func(t *trial) error {
		t.record("rate", perSecond, 1)
		runs++
		if runs == 3 {
			return errors.New("it died")
		}
		return nil
	}}.runPairs(t.Context(), &o, report)
	want := []Failure{{"e", baseline, "it died"}}
	if len(report.Comparisons) > 0 || !slices.Equal(report.Failures, want) {
		t.Errorf("comparisons: %v; failures: %v", report.Comparisons, report.Failures)
	}
}

func TestCasesAreChosenByName(t *testing.T) {
	for only, want := range map[string]string{
		"":                                   "reads writes",
		"throughput/writes":                  "writes",
		"throughput/writes,throughput":       "reads writes",
		"throughput/writes,all":              "reads writes",
		"throughput/reads,workloads/creates": "reads",
	} {
		trial := &trial{experiment: "throughput", options: &Options{Only: strings.Split(only, ","), Log: io.Discard}}
		got := slices.DeleteFunc([]string{"reads", "writes"}, func(name string) bool { return !trial.wants(name) })
		if strings.Join(got, " ") != want {
			t.Errorf("%q chose %v", only, got)
		}
	}
}
