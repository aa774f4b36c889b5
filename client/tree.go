package client

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/paddock/paddock/wire"
)

// DefaultDeleteLimit is the most nodes that DeleteTree removes when its limit is 0.
const DefaultDeleteLimit = 100_000

// DeleteTree removes a node of this version and all below it, and returns how
// many that was. It is atomic: past limit nodes, or 32 MiB of paths and ACLs, it
// fails with [ErrLimitReached] and removes none. In ZooKeeper's protocol it is a
// listing and then one multi, which fails if the tree changed meanwhile or does
// not fit a request.
func (c *Client) DeleteTree(ctx context.Context, path string, version int32, limit uint32) (int, error) {
	if c.Protocol() == wire.Native {
		return block(ctx, c, deleteTreeOp(path, version, limit), countOf)
	}
	if limit == 0 {
		limit = DefaultDeleteLimit
	}
	ops := []Op{DeleteOp(path, version)}
	for node, err := range c.Walk(ctx, path) {
		if errors.Is(err, ErrNoAuth) {
			break // a node that may not be read may still be deleted
		} else if err != nil {
			return 0, err
		}
		if node.Path != path {
			ops = append(ops, DeleteOp(node.Path, AnyVersion))
		}
		if uint32(len(ops)) > min(limit, wire.MaxMultiOps) {
			return 0, opError(wire.OpDeleteTree, path, ErrLimitReached)
		}
	}
	slices.Reverse(ops)
	results, err := c.Multi(ctx, ops...)
	return len(results), err
}

// DeleteTreeAsync starts [Client.DeleteTree]. It needs the native protocol.
func (c *Client) DeleteTreeAsync(ctx context.Context, path string, version int32, limit uint32) *Future[int] {
	return start(ctx, c, deleteTreeOp(path, version, limit), countOf)
}

func deleteTreeOp(path string, version int32, limit uint32) Op {
	return Op{path: path, request: wire.Request{Op: wire.OpDeleteTree, Version: version, Limit: limit}}
}

// EnsurePath creates a node and its missing parents, empty, and with them a
// missing chroot. Nodes that exist stay as they are.
func (c *Client) EnsurePath(ctx context.Context, node string, options ...CallOption) error {
	if CreateOp(node, nil, options...).request.Mode.IsSequential() {
		err := fmt.Errorf("%w: a sequential node never gets the name asked for", ErrBadArguments)
		return opError(wire.OpCreate, node, err)
	}
	return c.ensure(ctx, node, false, options)
}

// ensure is EnsurePath. With aboveChroot, node is a path as the server knows it.
func (c *Client) ensure(ctx context.Context, node string, aboveChroot bool, options []CallOption) error {
	exists := existsOp(node, nil)
	create := CreateOp(node, nil, options...)
	if aboveChroot {
		exists.ignoreChroot()
		create.ignoreChroot()
	}
	stat, err := block(ctx, c, exists, statIfPresent)
	if stat != nil || errors.Is(err, ErrNoAuth) {
		return nil
	}
	if err != nil {
		return err
	}
	for {
		_, err := block(ctx, c, create, noResult)
		switch {
		case err == nil || errors.Is(err, ErrNodeExists):
			return nil
		case !errors.Is(err, ErrNoNode):
			return err
		case node != "/":
			err = c.ensure(ctx, path.Dir(node), aboveChroot, options)
		case c.chroot != "" && !aboveChroot:
			err = c.ensure(ctx, path.Dir(c.chroot), true, options)
			if err != nil {
				err = fmt.Errorf("the chroot %q is missing: %w", c.chroot, err)
			}
		}
		if err != nil {
			return err
		}
	}
}
