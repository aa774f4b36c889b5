package recipe

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/paddock/paddock/client"
)

// Item is an item that was taken. Release gives it back at once, and Retry after a delay.
type Item struct {
	*Hold
	Data []byte
	// Attempt is 1 the first time that the item is taken, and rises each time, however it came back.
	Attempt int

	node, counter string
}

func (i *Item) load(ctx context.Context, p *place) error {
	state, err := read(ctx, p, func() ([]client.Result, error) {
		return p.client.MultiRead(ctx, client.GetOp(i.node), client.GetOp(i.counter))
	})
	if err != nil {
		return err
	}
	i.Data = state[0].Data
	i.Attempt = int(state[1].Stat.Version) + 1
	return errors.Join(state[0].Err, state[1].Err)
}

// Retry gives the item back, for no consumer to take until delay has passed. Later items go
// ahead of it meanwhile. The delay starts by this process's clock and ends by the next
// consumer's. It fails with [client.ErrFenced] if the claim has gone. After any failure, call Release.
func (i *Item) Retry(ctx context.Context, delay time.Duration) error {
	t := i.ticket
	marker := child(t.dir, delayName(path.Base(i.node), time.Now().Add(max(delay, 0))))
	i.unwatch()
	defer i.cancel(ErrReleased) // not sooner, since ctx may be the item's own
	inDoubt := false
	err := t.retry(ctx, func() error {
		_, err := t.client.Multi(ctx, client.DeleteOp(t.node, client.AnyVersion), client.CreateOp(marker, nil, t.acl...))
		switch {
		case !lacksNodeAt(err, 0):
			inDoubt = inDoubt || errors.Is(err, client.ErrOutcomeUnknown)
			return err
		case inDoubt:
			return nil
		}
		return client.ErrFenced
	})
	if err == nil {
		i.release.Do(func() { close(i.released) })
	}
	return t.failed(ctx, "retry in queue", err)
}

// Ack removes the item for good, and applies ops in the same transaction, so
// that effects kept in the tree happen exactly once. It fails with
// [client.ErrFenced] if the claim has gone. After any failure, call Release.
func (i *Item) Ack(ctx context.Context, ops ...client.Op) error {
	t := i.ticket
	deleteClaim := client.DeleteOp(t.node, client.AnyVersion)
	deleteItem := client.DeleteOp(i.node, client.AnyVersion)
	claimIndex := len(ops)
	ops = slices.Concat(ops, []client.Op{deleteClaim, deleteItem, client.DeleteOp(i.counter, client.AnyVersion)})
	i.unwatch()
	defer i.cancel(ErrReleased) // not sooner, since ctx may be the item's own
	err := i.ack(ctx, ops)
	if lacksNodeAt(err, claimIndex) {
		err = client.ErrFenced
	}
	if err == nil {
		i.release.Do(func() { close(i.released) })
	}
	return t.failed(ctx, "acknowledge in queue", err)
}

// ack sends the multi. If no answer comes, it reads the claim and the item: the multi applied if both are gone.
func (i *Item) ack(ctx context.Context, ops []client.Op) error {
	t := i.ticket
	for {
		_, err := t.client.Multi(ctx, ops...)
		if !t.interrupted(ctx, err) {
			return err
		}
		if t.sync(ctx) != nil {
			return err
		}
		state, readErr := read(ctx, t.place, func() ([]client.Result, error) {
			return t.client.MultiRead(ctx, client.GetOp(t.node), client.GetOp(i.node))
		})
		// The session must have outlived the read, or the claim may have gone with it.
		if readErr != nil || t.sync(ctx) != nil {
			return err
		}
		if errors.Is(state[0].Err, client.ErrNoNode) && errors.Is(state[1].Err, client.ErrNoNode) {
			return nil
		}
	}
}
