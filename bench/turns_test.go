package bench

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
)

func TestSystemsTakeTurnsOnlyWhereTheyAlternate(t *testing.T) {
	for traits, want := range map[trait]string{alternating: "abcacac", 0: "aaabccc"} {
		order, report := "", new(Report)
		var trials []*trial
		for _, column := range []string{"a", "b", "c"} {
			options := &Options{Log: io.Discard}
			trials = append(trials, &trial{ctx: t.Context(), options: options, report: report, column: column})
		}
		Experiment{traits: traits, run: func(t *trial) error {
			for range 3 {
				order += t.column
				if t.column == "b" {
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

func TestAnInterruptedExperimentGetsNoVerdict(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	report := new(Report)
	var trials []*trial
	for _, column := range []string{paddock, "Apache nio", "Apache netty"} {
		options := &Options{Log: io.Discard}
		trials = append(trials, &trial{ctx: ctx, options: options, report: report, experiment: "e", column: column})
	}
	Experiment{Name: "e", run: func(t *trial) error {
		t.record(readsName, perSecond, 100)
		if t.column == "Apache nio" {
			interrupt()
		}
		return nil
	}}.runInTurn(trials)
	want := []Failure{{"e", "Apache nio", "interrupted"}, {"e", "Apache netty", "interrupted"}}
	if verdicts := report.judge(targets(1)); len(verdicts) > 0 || !slices.Equal(report.Failures, want) {
		t.Errorf("verdicts: %v; failures: %v", verdicts, report.Failures)
	}
}

func TestAFailureIsReportedUnderItsProtocol(t *testing.T) {
	for _, column := range []string{paddock, paddockNative} {
		report := new(Report)
		Experiment{Name: "e", run: func(t *trial) error {
			return t.inBothProtocols(func(t *trial) error {
				if t.column == column {
					return errors.New("it broke")
				}
				return nil
			})
		}}.runTrial(&trial{ctx: t.Context(), options: &Options{Log: io.Discard}, report: report, column: paddock})
		if want := []Failure{{"e", column, "it broke"}}; !slices.Equal(report.Failures, want) {
			t.Errorf("got %v, want %v", report.Failures, want)
		}
	}
}
