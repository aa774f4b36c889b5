package client

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/paddock/paddock/wire"
)

// renewalsPerTimeout is how often a held lease is renewed.
const renewalsPerTimeout = 8

// leaseLength is how long after the sending of a confirmed renewal the session is sure to live.
func leaseLength(protocol wire.Protocol, timeout time.Duration) time.Duration {
	if protocol == wire.Native {
		return timeout * 9 / 10 // the rest is for clocks that drift and timers that are late
	}
	// ZooKeeper's leader hears of activity only from a follower's reports, half a
	// tick apart. The last may be a quarter of the timeout old, and tell of a ping
	// from a third of the timeout before that.
	return timeout * 2 / 5
}

// leaseTable holds a client's leases, and the last confirmed renewal, which they all share.
type leaseTable struct {
	mu          sync.Mutex
	holders     map[*lease]struct{}
	confirmedAt time.Time // when the last confirmed renewal was sent
	length      time.Duration
	renewal     *renewal // the unanswered one, if any
	err         error    // set once the session ends
}

type renewal struct {
	done chan struct{}
	err  error
}

// lease is a context that also looks at the clock when asked, so that a process
// that was paused never finds it alive while its timer is still to fire.
type lease struct {
	context.Context
	cancel  context.CancelCauseFunc
	table   *leaseTable
	recheck chan struct{}
}

func (l *lease) Err() error {
	if l.Context.Err() == nil && l.table.left() <= 0 {
		l.cancel(ErrLeaseLost)
	}
	return l.Context.Err()
}

// Lease returns a context that ends, by this process's clock, before any server
// can expire the session and give away its ephemeral nodes. Its cause is then
// [ErrLeaseLost]. It also ends with ctx, with the client, and on release, which
// must be called. Lease waits until a quorum has confirmed the session, and the
// client renews that for as long as any lease is held.
//
// Against ZooKeeper each renewal is a write, and the promise needs a session
// timeout of at least two ticks, which is its default minimum.
func (c *Client) Lease(ctx context.Context) (held context.Context, release context.CancelFunc, err error) {
	t := &c.leases
	for t.left() < leaseLength(c.Protocol(), c.SessionTimeout())/2 {
		r := c.renew()
		select {
		case <-r.done:
		case <-ctx.Done():
			return nil, nil, fmt.Errorf("lease: %w", ctx.Err())
		}
		if r.err != nil {
			return nil, nil, fmt.Errorf("lease: %w", r.err)
		}
	}
	l := &lease{table: t, recheck: make(chan struct{}, 1)}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil {
		return nil, nil, fmt.Errorf("lease: %w", t.err)
	}
	if t.holders == nil {
		t.holders = map[*lease]struct{}{}
	}
	l.Context, l.cancel = context.WithCancelCause(ctx)
	t.holders[l] = struct{}{}
	go c.keep(l)
	return l, func() { l.cancel(nil) }, nil
}

// keep renews l until it ends.
func (c *Client) keep(l *lease) {
	t := &c.leases
	timer := time.NewTimer(0)
	defer timer.Stop()
	for l.Err() == nil {
		interval := c.SessionTimeout() / renewalsPerTimeout
		t.mu.Lock()
		untilRenewal := interval - time.Since(t.confirmedAt)
		t.mu.Unlock()
		if untilRenewal <= 0 {
			c.renew()
			untilRenewal = interval
		}
		timer.Reset(min(untilRenewal, t.left()))
		select {
		case <-timer.C:
		case <-l.recheck:
		case <-l.Done():
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.holders, l)
}

// renew has a quorum confirm the session, unless that is under way.
func (c *Client) renew() *renewal {
	t := &c.leases
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.renewal != nil {
		return t.renewal
	}
	root := []byte("/")
	request := &wire.Request{Op: wire.OpSync, Path: root}
	if c.Protocol() == wire.ZooKeeper {
		// ZooKeeper's sync asks no quorum, but a multi does, even one that changes nothing.
		check := wire.Request{Op: wire.OpCheck, Path: root, Version: AnyVersion}
		request = &wire.Request{Op: wire.OpMulti, Ops: []wire.Request{check}}
	}
	r := &renewal{done: make(chan struct{})}
	sent := time.Now()
	r.err = c.Chain(request, func(reply *wire.Reply, err error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		// A check that is denied was logged by a quorum all the same.
		if err == nil && reply.Err != wire.OK && (reply.Err != ErrNoAuth || reply.Index < 0) {
			err = reply.Err
		}
		if err == nil {
			t.confirmedAt = sent
			t.length = leaseLength(c.Protocol(), c.SessionTimeout())
		}
		t.renewal = nil
		r.err = err
		close(r.done)
	})
	if r.err != nil {
		close(r.done)
	} else {
		t.renewal = r
	}
	return r
}

// left is the time until the leases end. It also checks the wall clock, since the
// monotonic one stops while the machine sleeps.
func (t *leaseTable) left() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := t.confirmedAt.Add(t.length)
	return min(time.Until(end), time.Until(end.Round(0)))
}

// shorten cuts the leases' length when a new server grants a shorter session timeout.
func (t *leaseTable) shorten(length time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.length = min(t.length, length)
	for l := range t.holders {
		signal(l.recheck)
	}
}

func (t *leaseTable) endAll(cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.err = cause
	for l := range t.holders {
		l.cancel(cause)
	}
}
