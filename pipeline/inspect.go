package pipeline

import (
	"github.com/paddock/paddock/internal/state"
	"github.com/paddock/paddock/internal/zab"
)

// Inspect shows a checker the protocol's state and the replicated state. Both
// may only be read, on the Core's goroutine, until its next step.
func (r *Replica) Inspect() (*zab.Node, *state.State) { return r.node, r.state }
