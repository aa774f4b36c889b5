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
	multi := multiOp(wire.OpMulti, ops)
	return block(ctx, c, multi, c.resultsOf(&multi))
}

// MultiAsync starts [Client.Multi].
func (c *Client) MultiAsync(ctx context.Context, ops ...Op) *Future[[]Result] {
	multi := multiOp(wire.OpMulti, ops)
	return start(ctx, c, multi, c.resultsOf(&multi))
}

// MultiRead does several of [GetOp] and [ChildrenOp] on one state of the tree.
// Each succeeds or fails alone. [Linearizable] or [Repeatable] on any applies to all.
func (c *Client) MultiRead(ctx context.Context, ops ...Op) ([]Result, error) {
	multi := multiOp(wire.OpMultiRead, ops)
	return block(ctx, c, multi, c.resultsOf(&multi))
}

// MultiReadAsync starts [Client.MultiRead].
func (c *Client) MultiReadAsync(ctx context.Context, ops ...Op) *Future[[]Result] {
	multi := multiOp(wire.OpMultiRead, ops)
	return start(ctx, c, multi, c.resultsOf(&multi))
}

func multiOp(kind wire.Op, ops []Op) Op {
	requests := make([]wire.Request, len(ops))
	paths := make([]string, len(ops))
	multi := Op{request: wire.Request{Op: kind, Ops: requests}, innerPaths: paths, pathless: true}
	if len(ops) > wire.MaxMultiOps {
		multi.invalid = fmt.Sprintf("%d operations, and the limit is %d", len(ops), wire.MaxMultiOps)
	}
	for i := range ops {
		o := &ops[i]
		requests[i], paths[i] = o.request, o.path
		requests[i].Flags &^= wire.FlagLinearizable
		multi.request.Flags |= o.request.Flags & wire.FlagLinearizable
		multi.repeatable = multi.repeatable || o.repeatable
		if o.request.Op == wire.OpInvalid || o.request.Op.IsRead() != kind.IsRead() {
			multi.invalid = fmt.Sprintf("operation %d is a %v", i, o.request.Op)
		} else if o.invalid != "" {
			multi.invalid = fmt.Sprintf("operation %d: %s", i, o.invalid)
		}
	}
	return multi
}

// resultsOf returns the result function of a multi.
func (c *Client) resultsOf(multi *Op) func(*wire.Reply) []Result {
	requests, paths := multi.request.Ops, multi.innerPaths
	return func(r *wire.Reply) []Result {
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
	}
}
