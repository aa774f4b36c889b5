package bench

import (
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

func (e Experiment) runTrial(t *trial) {
	if t.ctx.Err() != nil {
		return
	}
	t.logf("starting")
	if err := e.run(t); err != nil && t.ctx.Err() == nil {
		t.logf("failed: %v", err)
		t.report.Failures = append(t.report.Failures, Failure{e.Name, t.column, err.Error()})
	}
}
