package bench

import (
	"errors"
	"io"
	"testing"
)

func TestSystemsTakeTurnsOnlyWhereTheyAlternate(t *testing.T) {
	for traits, want := range map[trait]string{alternating: "abcacac", 0: "aaabccc"} {
		order, report := "", new(Report)
		var trials []*trial
		for _, column := range []string{"a", "b", "c"} {
			trials = append(trials, &trial{ctx: t.Context(), options: &Options{Log: io.Discard}, report: report, column: column})
		}
		Experiment{traits: traits, run: func(t *trial) error {
			for range 3 {
				if order += t.column; t.column == "b" {
					return errors.New("it died")
				}
				t.endTurn()
			}
			return nil
		}}.runInTurn(trials)
		if order != want || len(report.Failures) != 1 || report.Failures[0].System != "b" {
			t.Errorf("the runs came as %s, want %s; failures: %v", order, want, report.Failures)
		}
	}
}
