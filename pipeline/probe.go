package pipeline

import (
	"context"
	"errors"
)

// Ping returns once the Core has taken a step.
func (r *Replica) Ping(ctx context.Context) error {
	stepped := make(chan struct{})
	r.onCore(func() { close(stepped) })
	select {
	case <-stepped:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Draining reports whether Drain has been called.
func (r *Replica) Draining() bool { return r.draining.Load() }

// Sync returns once this server has applied every write that any server had
// acknowledged before the call. It needs no session, and notices its answer
// only at the next beat. It fails if the server has no leader, or loses it.
func (r *Replica) Sync(ctx context.Context) error {
	view := r.View()
	since, tickets := view.Since, make(chan uint64, 1)
	r.onCore(func() {
		if r.term == 0 {
			close(tickets)
			return
		}
		r.ticket++
		r.report()
		r.node.RequestSync(r.ticket)
		tickets <- r.ticket
	})
	var ticket uint64
	select {
	case ticket = <-tickets:
	case <-ctx.Done():
		return ctx.Err()
	}
	for ticket != 0 && view.Since.Equal(since) {
		r.mu.RLock()
		done := r.syncDone >= ticket
		r.mu.RUnlock()
		if done {
			return nil
		}
		select {
		case <-view.Outdated:
			view = r.View()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errors.New("this server has lost its leader")
}
