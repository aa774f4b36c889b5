package bench

import (
	"errors"
	"iter"
	"slices"
)

// runInTurn runs one trial at a time. Those of an alternating experiment change
// places after each run of a load, since a machine's speed drifts over minutes.
func (e Experiment) runInTurn(trials []*trial) {
	var unfinished []func() (struct{}, bool)
	for _, t := range trials {
		resume, stop := iter.Pull(func(pause func(struct{}) bool) {
			t.endTurn = func() {
				if e.traits&alternating != 0 {
					pause(struct{}{})
				}
			}
			e.runTrial(t)
		})
		defer stop()
		unfinished = append(unfinished, resume)
	}
	for len(unfinished) > 0 {
		unfinished = slices.DeleteFunc(unfinished, func(resume func() (struct{}, bool)) bool {
			_, paused := resume()
			return !paused
		})
	}
}

// runTrial counts an interruption as a failure, even one before its start: the
// samples so far, of this system or another, are no ground for a verdict.
func (e Experiment) runTrial(t *trial) {
	var err error
	if t.ctx.Err() == nil {
		t.logf("starting")
		err = e.run(t)
	}
	if errors.As(err, new(nativeError)) {
		t = t.native()
	}
	if t.ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		t.logf("failed: %v", err)
		t.report.Failures = append(t.report.Failures, Failure{e.Name, t.column, err.Error()})
	}
}
