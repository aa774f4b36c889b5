package recipe

import (
	"context"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client"
)

// Semaphore lets a fixed number hold a permit at once, in the order asked for.
// It has the layout of Curator's InterProcessSemaphoreV2.
type Semaphore struct {
	place   place
	permits int
}

// NewSemaphore returns the semaphore at path. All its users must give the same number of permits.
func NewSemaphore(c *client.Client, path string, permits int, options ...Option) *Semaphore {
	return &Semaphore{newPlace(c, path, options), permits}
}

// Acquire waits for one permit.
func (s *Semaphore) Acquire(ctx context.Context) (*Hold, error) {
	p := &s.place
	if s.permits < 1 {
		return nil, fmt.Errorf("semaphore %q: %w: %d permits", p.path, client.ErrBadArguments, s.permits)
	}
	// Waiters queue for a turn, and only the one whose turn it is watches the permits.
	turn := p.newTicket(child(p.path, "locks"), lockMarker)
	permit := p.newTicket(child(p.path, "leases"), "lease-")
	defer turn.abandon()
	return permit.acquire(ctx, "semaphore", func() error {
		if err := turn.takeTurn(ctx, p.owner); err != nil {
			return err
		}
		if err := permit.create(ctx, p.owner, client.Container()); err != nil {
			return err
		}
		return s.awaitRoom(ctx, permit)
	})
}

// awaitRoom waits until no more permits exist than are allowed. It counts its own
// too, so the limit holds even if two waiters both believe that it is their turn.
func (s *Semaphore) awaitRoom(ctx context.Context, permit *ticket) error {
	for {
		names, w, err := permit.childrenW(ctx, permit.dir)
		if err != nil {
			return asDeleted(err)
		}
		if len(names) <= s.permits || !slices.Contains(names, permit.name()) {
			w.Close()
			return nil // if the permit's node was deleted, ticket.hold reports that
		}
		if _, err := await(ctx, w); err != nil {
			return err
		}
	}
}
