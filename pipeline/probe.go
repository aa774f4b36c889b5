package pipeline

import (
	"context"
	"errors"
)

// Ping returns once the Core and every lane have taken a step.
func (r *Replica) Ping(ctx context.Context) error {
	stepped := make(chan struct{})
	r.core.calls.Put(func() { close(stepped) })
	if !r.hub.Ping(ctx) {
		return ctx.Err()
	}
	select {
	case <-stepped:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Sync returns once this server has applied every write that any server had
// acknowledged before the call. It needs no session. It fails if the server has no leader, or loses it.
func (r *Replica) Sync(ctx context.Context) error {
	c := r.core
	outcome := make(chan bool, 1)
	c.calls.Put(func() {
		if c.serving.Tenure == 0 {
			outcome <- false
			return
		}
		c.commit.awaitSync(func(confirmed bool) { outcome <- confirmed })
	})
	select {
	case confirmed := <-outcome:
		if !confirmed {
			return errors.New("this server has lost its leader")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
