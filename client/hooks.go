package client

import (
	"context"

	"github.com/paddock/paddock/wire"
)

// Hooks let metrics and tracing see what a client does. Either may be nil. They
// are called from several goroutines, the one that reads the connection among
// them, so they must not block, nor make requests.
type Hooks struct {
	// OnRequest is called as a blocking or Async call starts, with the call's context.
	// What it returns, unless that is nil, is called once with the outcome.
	// Pings, lease renewals, streams, Submit and Chain are not reported.
	OnRequest func(ctx context.Context, op wire.Op, path string) (done func(err error))
	// OnState is called for each state, from the first connection on.
	OnState func(StateChange)
}

// StateChange is what [Hooks] hear of a new state.
type StateChange struct {
	State   State
	Server  string // of the latest connection
	Session int64
	Err     error // as from Client.ConnectionErr
}

// WithHooks reports requests and states. It replaces any earlier hooks.
func WithHooks(hooks Hooks) Option { return func(c *config) { c.hooks = hooks } }

func (h *Hooks) begin(ctx context.Context, op wire.Op, path string) (done func(error)) {
	if h.OnRequest == nil {
		return nil
	}
	return h.OnRequest(ctx, op, path)
}
