package recipe

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/paddock/paddock/client"
)

// Work is done under a hold, and must return once ctx ends. [Hold.Client] is the client to do it with.
type Work func(ctx context.Context, hold *Hold) error

// contend does work under one hold after another, until work returns with its hold intact. It has then finished.
func contend(
	ctx context.Context, c *client.Client, acquire func() (*Hold, error), work Work,
) (finished bool, err error) {
	for ctx.Err() == nil {
		hold, err := acquire()
		switch {
		case errors.Is(err, ErrNodeDeleted):
			continue
		case errors.Is(err, client.ErrReadOnly):
			awaitQuorum(ctx, c)
			continue
		case err != nil:
			return false, err
		}
		lost, err := hold.do(ctx, work)
		if !lost {
			return true, err
		}
	}
	return false, ctx.Err()
}

// do runs work and releases the hold, even if work panics.
func (h *Hold) do(ctx context.Context, work Work) (lost bool, err error) {
	var cancelled atomic.Bool // by ctx, whose cause is ErrReleased too if it is an outer hold's
	stop := context.AfterFunc(ctx, func() {
		cancelled.Store(h.ctx.Err() == nil)
		h.cancel(context.Cause(ctx))
	})
	defer stop()
	defer func() {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupGrace)
		defer cancel()
		_ = h.Release(grace) // the deletion goes on, or the node goes with the session
	}()
	err = work(h.ctx, h)
	if err != nil {
		h.confirm() // a fenced write can fail before word of the deletion arrives
	}
	ended := h.ctx.Err() != nil
	releasedByWork := errors.Is(context.Cause(h.ctx), ErrReleased) && !cancelled.Load()
	return ended && !releasedByWork, err
}

// confirm ends the context if the node or the session has gone.
func (h *Hold) confirm() {
	t := h.ticket
	err := t.sync(h.ctx)
	if err == nil {
		err = t.checkOwn(t.get(h.ctx, t.node))
	}
	if errors.Is(err, client.ErrNoNode) || errors.Is(err, client.ErrSessionExpired) {
		h.cancel(asDeleted(err))
	}
}
