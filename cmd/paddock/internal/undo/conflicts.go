package undo

import (
	"path"

	"github.com/paddock/paddock/internal/history"
)

// Conflicts returns a test of whether a change made after the plan is one that the plan would
// overwrite or fail on. With it, a long plan can be refused before its first write.
func (p *Plan) Conflicts() func(history.Event) bool {
	actions := map[string]Action{}
	ancestors := map[string]bool{}
	for _, step := range p.Steps {
		if step.Action != RaiseCounter {
			actions[step.Path] = step.Action
		}
		for above := step.Path; !ancestors[above]; above = path.Dir(above) {
			ancestors[above] = true
		}
	}
	return func(e history.Event) bool {
		return actions[e.Path] != "" ||
			e.Change == history.Deleted && ancestors[e.Path] ||
			e.Change == history.Created && actions[path.Dir(e.Path)] == Delete
	}
}
