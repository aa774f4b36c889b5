package recipe

import (
	"context"
	"errors"
	"slices"

	"github.com/paddock/paddock/client"
)

// Item is an item that was taken. Release gives it back.
type Item struct {
	*Hold
	Data []byte
	node string
}

// Ack removes the item for good, and applies ops in the same transaction, so
// that effects kept in the tree happen exactly once. It fails with
// [client.ErrFenced] if the claim has gone. After any failure, call Release.
func (i *Item) Ack(ctx context.Context, ops ...client.Op) error {
	t := i.ticket
	deleteClaim := client.DeleteOp(t.node, client.AnyVersion)
	deleteItem := client.DeleteOp(i.node, client.AnyVersion)
	claimIndex := len(ops)
	ops = slices.Concat(ops, []client.Op{deleteClaim, deleteItem})
	i.unwatch()
	defer i.cancel(ErrReleased) // not sooner, since ctx may be the item's own
	err := i.ack(ctx, ops)
	var failure *client.Error
	if errors.As(err, &failure) && failure.Index == claimIndex && errors.Is(err, client.ErrNoNode) {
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
