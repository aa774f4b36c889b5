package recipe

import (
	"context"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

// crowd is a holder and its waiters, each with a session of its own whose replies are recorded.
type crowd struct {
	t        *testing.T
	clients  []*client.Client
	links    []*link
	acquired chan *Hold
}

// gather returns once the first holds and every waiter has set its watch.
func gather(t *testing.T, waiters int, first, others func(context.Context, *client.Client) (*Hold, error)) (*crowd, *Hold) {
	t.Parallel()
	ctx, address := servertest.Context(t), servertest.Start(t, quickConfig()).Addr()
	w := &crowd{t: t, acquired: make(chan *Hold, waiters)}
	var connecting []*pending[*client.Client]
	for range 1 + waiters {
		l := &link{tapped: true}
		w.links = append(w.links, l)
		connecting = append(connecting, begin(ctx, func(ctx context.Context) (*client.Client, error) {
			return client.Connect(ctx, address, client.WithSessionTimeout(10*time.Minute), client.WithDialer(l.dial))
		}))
		if len(connecting) == 50 || len(w.links) == 1+waiters { // within any listener's backlog
			for _, connect := range connecting {
				c := must(connect.wait())(t)
				t.Cleanup(func() { c.Detach() })
				w.clients = append(w.clients, c)
			}
			connecting = nil
		}
	}
	hold := must(first(ctx, w.clients[0]))(t)
	for _, c := range w.clients[1:] {
		go func() {
			if hold, err := others(t.Context(), c); err == nil { // one that timed out would notify its successor
				w.acquired <- hold
			}
		}()
	}
	for _, l := range w.links[1:] {
		servertest.Eventually(t, "a waiter watches", func() bool {
			counts := map[wire.Op]int{}
			l.tally(t, counts)
			return counts[wire.OpGetData] > 0 || counts[wire.OpGetChildren] > 1
		})
	}
	return w, hold
}

// cost releases hold, waits for those it lets in, and checks what that made the server send.
func (w *crowd) cost(hold *Hold, letIn, notifications, listings int) (next *Hold) {
	w.t.Helper()
	ctx := servertest.Context(w.t)
	before := w.tally()
	check(w.t, hold.Release(ctx))
	for range letIn {
		select {
		case next = <-w.acquired:
		case <-ctx.Done():
			w.t.Fatal("the release let too few in")
		}
	}
	after := w.tally()
	if got := after[wire.OpNotification] - before[wire.OpNotification]; got != notifications {
		w.t.Errorf("%d notifications, want %d", got, notifications)
	}
	if got := after[wire.OpGetChildren] - before[wire.OpGetChildren]; got > listings {
		w.t.Errorf("%d listings, want at most %d", got, listings)
	}
	want(w.t, len(w.acquired), 0)
	return next
}

// tally first reads on each connection, since notifications come before a later reply.
func (w *crowd) tally() map[wire.Op]int {
	counts := map[wire.Op]int{}
	var reads []*client.Future[*client.Stat]
	for _, c := range w.clients {
		reads = append(reads, c.ExistsAsync(w.t.Context(), "/"))
	}
	for i, read := range reads {
		check(w.t, read.Err(w.t.Context()))
		w.links[i].tally(w.t, counts)
	}
	return counts
}

func TestOneReleaseNotifiesOneOfAThousandWaiters(t *testing.T) {
	lock := func(ctx context.Context, c *client.Client) (*Hold, error) { return NewMutex(c, "/lock").Lock(ctx) }
	w, hold := gather(t, 1000, lock, lock)
	for range 3 {
		hold = w.cost(hold, 1, 1, 1)
	}
}

func TestReadersLetInTogetherListNothing(t *testing.T) {
	const readers = 100
	w, hold := gather(t, readers,
		func(ctx context.Context, c *client.Client) (*Hold, error) { return NewRWMutex(c, "/rw").Lock(ctx) },
		func(ctx context.Context, c *client.Client) (*Hold, error) { return NewRWMutex(c, "/rw").RLock(ctx) })
	w.cost(hold, readers, readers, 0)
}

// The release notifies the first waiter, whose leaving the line notifies the second.
func TestPermitReleaseNotifiesTwo(t *testing.T) {
	acquire := func(ctx context.Context, c *client.Client) (*Hold, error) {
		return NewSemaphore(c, "/s", 1).Acquire(ctx)
	}
	w, hold := gather(t, 100, acquire, acquire)
	w.cost(hold, 1, 2, 3)
}
