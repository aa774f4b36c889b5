//go:build compat

package bench

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/processtest"
)

// This is behind a tag because it is slow, and assumes that a write and a snapshot fit in one run.
func TestEveryExperimentRunsToItsEnd(t *testing.T) {
	o := tinyOptions(t, "all")
	o.Paddock = processtest.Binary(t)
	o.Runs, o.Duration = 2, 400*time.Millisecond
	report, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range report.Failures {
		t.Errorf("%s failed on %s: %s", f.Experiment, f.System, f.Error)
	}
	for _, note := range report.Notes {
		t.Error(note)
	}
	for _, m := range report.Measurements {
		if m.Unit == percent && m.Median != 100 {
			t.Errorf("%s is %v%%", m.Name, m.Median)
		}
	}
	for _, e := range Experiments() {
		if !slices.ContainsFunc(report.Measurements, func(m *Measurement) bool { return m.Experiment == e.Name }) {
			t.Errorf("%s measured nothing", e.Name)
		}
	}
	for _, target := range targets(o.Scale) {
		if report.find(target.of.name, target.of.system) == nil {
			t.Errorf("nothing was measured for the target %q", target.work)
		}
	}
	if m := report.find(memoryName(scaled(1_000_000, o.Scale)), paddock); m == nil || len(m.Samples) != o.Runs {
		t.Errorf("memory was not sampled in each run: %+v", m)
	}
	if left, _ := os.ReadDir(o.Dir); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}
