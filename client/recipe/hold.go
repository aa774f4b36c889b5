package recipe

import (
	"context"
	"sync"

	"github.com/paddock/paddock/client"
)

// Hold is a lock, a permit, a leadership, a membership or a claim on an item:
// an ephemeral node, and the time during which it is sure to exist.
type Hold struct {
	ticket    *ticket
	token     int64
	ctx       context.Context
	cancel    context.CancelCauseFunc
	stopWatch context.CancelFunc
	unwatched chan struct{} // closed once the node has no watch from this hold

	release    sync.Once
	released   chan struct{}
	releaseErr error
}

// hold takes a lease, and then makes sure that the node is still there.
func (t *ticket) hold(ctx context.Context) (*Hold, error) {
	life, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { cancel(nil) })
	held, err := read(ctx, t.place, func() (context.Context, error) {
		held, _, err := t.client.Lease(life) // cancel releases it
		return held, err
	})
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		cancel(nil)
		return nil, err
	}
	node, w, err := t.watchOwn(ctx)
	if err != nil {
		cancel(nil)
		return nil, asDeleted(err)
	}
	watching, stopWatch := context.WithCancel(held)
	h := &Hold{
		ticket:    t,
		token:     node.Stat.Czxid,
		ctx:       held,
		cancel:    cancel,
		stopWatch: stopWatch,
		unwatched: make(chan struct{}),
		released:  make(chan struct{}),
	}
	go h.watch(watching, w)
	return h, nil
}

// watch ends the context when the node goes.
func (h *Hold) watch(ctx context.Context, w *client.Watcher) {
	defer close(h.unwatched)
	err := h.ticket.awaitLoss(ctx, w)
	if ctx.Err() == nil {
		h.cancel(asDeleted(err))
	}
}

// Context ends, by this process's clock, before a server could expire the
// session and let another in. Its cause is then [client.ErrLeaseLost]. It also
// ends with the client, with [ErrReleased], and with [ErrNodeDeleted] as soon as
// word of that arrives. It never revives: release, and acquire again.
func (h *Hold) Context() context.Context { return h.ctx }

// Token is greater than that of every earlier holder whom this one excludes.
// A store elsewhere can refuse writes whose token is below the greatest it has seen.
func (h *Hold) Token() int64 { return h.token }

// Fence makes a multi, from any client with the same chroot, apply only while
// the node exists. Otherwise the multi fails with [client.ErrFenced], or in
// ZooKeeper's protocol with [client.ErrNoNode].
func (h *Hold) Fence() client.Op { return h.ticket.stillThere(h.ticket.node, h.token) }

// Client is that of the session which has the hold.
func (h *Hold) Client() *client.Client { return h.ticket.client }

// Path is the node that stands for the hold.
func (h *Hold) Path() string { return h.ticket.node }

// Release ends the context and deletes the node. Call it even when the context
// has ended, since the session may have survived. ctx bounds only the wait: the
// deletion goes on until it succeeds or the session ends. It may be called again.
func (h *Hold) Release(ctx context.Context) error {
	h.release.Do(func() {
		h.cancel(ErrReleased)
		h.unwatch()
		go func() {
			defer close(h.released)
			h.releaseErr = h.ticket.remove()
		}()
	})
	select {
	case <-h.released:
		return h.ticket.failed(ctx, "release", h.releaseErr)
	case <-ctx.Done():
		return h.ticket.failed(ctx, "release", ctx.Err())
	}
}

// unwatch removes the hold's own watch, so that deleting the node notifies only the next in line.
func (h *Hold) unwatch() {
	h.stopWatch()
	<-h.unwatched
}
