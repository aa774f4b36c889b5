package client

import (
	"context"
	"fmt"

	"github.com/paddock/paddock/wire"
)

// Result is the outcome of one [Op]. Only those of a MultiRead can have an Err.
type Result struct {
	Node
	Err error
}

// Multi applies all of ops or none. A failure is an [*Error] with the Index of its cause.
func (c *Client) Multi(ctx context.Context, ops ...Op) ([]Result, error) {
	return c.MultiAsync(ctx, ops...).Wait(ctx)
}

// MultiAsync starts [Client.Multi].
func (c *Client) MultiAsync(ctx context.Context, ops ...Op) *Future[[]Result] {
	return c.startMulti(ctx, wire.OpMulti, ops)
}

// MultiRead does several of [GetOp] and [ChildrenOp] on one state of the tree.
// Each succeeds or fails alone. [Linearizable] or [Repeatable] on any applies to all.
func (c *Client) MultiRead(ctx context.Context, ops ...Op) ([]Result, error) {
	return c.MultiReadAsync(ctx, ops...).Wait(ctx)
}

// MultiReadAsync starts [Client.MultiRead].
func (c *Client) MultiReadAsync(ctx context.Context, ops ...Op) *Future[[]Result] {
	return c.startMulti(ctx, wire.OpMultiRead, ops)
}

func (c *Client) startMulti(ctx context.Context, kind wire.Op, ops []Op) *Future[[]Result] {
	requests, paths := make([]wire.Request, len(ops)), make([]string, len(ops))
	multi := Op{request: wire.Request{Op: kind, Ops: requests}, innerPaths: paths, pathless: true}
	if len(ops) > wire.MaxMultiOps {
		multi.fault = fmt.Sprintf("%d operations, and the limit is %d", len(ops), wire.MaxMultiOps)
	}
	for i := range ops {
		o := &ops[i]
		requests[i], paths[i] = o.request, o.path
		requests[i].Flags &^= wire.FlagLinearizable
		multi.request.Flags |= o.request.Flags & wire.FlagLinearizable
		multi.repeatable = multi.repeatable || o.repeatable
		if o.request.Op == wire.OpInvalid || o.request.Op.IsRead() != kind.IsRead() {
			multi.fault = fmt.Sprintf("operation %d is a %v", i, o.request.Op)
		} else if o.fault != "" {
			multi.fault = fmt.Sprintf("operation %d: %s", i, o.fault)
		}
	}
	return start(ctx, c, multi, func(r *wire.Reply) []Result {
		results := make([]Result, len(paths))
		for i, path := range paths {
			results[i].Path = path
			switch {
			case i >= len(r.Results):
				results[i].Err = opError(requests[i].Op, path, wire.ErrProtocol)
			case r.Results[i].Err != wire.OK:
				results[i].Err = opError(requests[i].Op, path, r.Results[i].Err)
			default:
				results[i].Node = c.node(path, &r.Results[i])
			}
		}
		return results
	})
}
