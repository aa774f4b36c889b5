package client

import (
	"context"
	"errors"

	"github.com/paddock/paddock/wire"
)

// Modify replaces a node's data with what change makes of it, and returns the new Data
// and Stat. If another write comes between, it pauses and starts again, for as long as ctx
// allows, so change must have no other effect. An error from change is returned as it is.
//
// The change never applies twice. After [ErrOutcomeUnknown] it may have applied once.
func (c *Client) Modify(ctx context.Context, path string, change func(data []byte) ([]byte, error)) (Node, error) {
	return c.modify(ctx, path, change, nil)
}

// ModifyOrCreate is [Client.Modify] that takes a missing node for one with nil data, and creates it with the options.
func (c *Client) ModifyOrCreate(
	ctx context.Context, path string, change func(data []byte) ([]byte, error), options ...CallOption,
) (Node, error) {
	create := CreateOp(path, nil, options...)
	if create.request.Mode.IsSequential() {
		create.invalid = "a sequential node never gets the name asked for"
	}
	return c.modify(ctx, path, change, &create)
}

func (c *Client) modify(
	ctx context.Context, path string, change func([]byte) ([]byte, error), create *Op,
) (Node, error) {
	var pause backoff
	for ; ; pause.wait(ctx, c.SessionTimeout()) {
		old, err := c.Get(ctx, path)
		if errors.Is(err, ErrConnectionLost) && ctx.Err() == nil {
			continue
		}
		missing := errors.Is(err, ErrNoNode) && create != nil
		if err != nil && !missing {
			return Node{}, err
		}
		data, err := change(old.Data)
		if err != nil {
			return Node{}, err
		}
		var written Node
		if missing {
			create.request.Data = data
			written, err = block(ctx, c, *create, c.nodeAt(path))
		} else {
			written.Stat, err = c.replace(ctx, old, data)
		}
		switch {
		case err == nil:
			return Node{Path: path, Data: data, Stat: written.Stat}, nil
		case errors.Is(err, ErrNoNode) && missing: // it has no parent
			return Node{}, err
		case !mayModifyAgain(err):
			return Node{}, err
		}
	}
}

// replace sets a node that is as it was read. ZooKeeper's protocol cannot tell it from a later one of the same version.
func (c *Client) replace(ctx context.Context, old Node, data []byte) (Stat, error) {
	if c.Protocol() == wire.ZooKeeper {
		return c.Set(ctx, old.Path, data, old.Stat.Version)
	}
	results, err := c.Multi(ctx, CheckCreatedOp(old.Path, old.Stat.Czxid), SetOp(old.Path, data, old.Stat.Version))
	if err != nil {
		return Stat{}, err
	}
	return results[1].Stat, nil
}

// mayModifyAgain reports whether the write met another, or was never sent.
func mayModifyAgain(err error) bool {
	conflict := errors.Is(err, ErrBadVersion) || errors.Is(err, ErrFenced) ||
		errors.Is(err, ErrNodeExists) || errors.Is(err, ErrNoNode)
	neverSent := errors.Is(err, ErrConnectionLost) && !errors.Is(err, ErrOutcomeUnknown)
	return conflict || neverSent
}
