package client

import (
	"context"

	"github.com/paddock/paddock/wire"
)

func (c *Client) startNode(ctx context.Context, o Op) *Future[Node] {
	path := o.path
	return start(ctx, c, o, func(r *wire.Reply) Node { return c.node(path, r) })
}

func statOf(r *wire.Reply) Stat { return r.Stat }

func countOf(r *wire.Reply) int { return int(r.Count) }

// Create makes a node, and returns its Path and Stat.
func (c *Client) Create(ctx context.Context, path string, data []byte, options ...CallOption) (Node, error) {
	return c.CreateAsync(ctx, path, data, options...).Wait(ctx)
}

// CreateAsync starts [Client.Create].
func (c *Client) CreateAsync(ctx context.Context, path string, data []byte, options ...CallOption) *Future[Node] {
	return c.startNode(ctx, CreateOp(path, data, options...))
}

// Get returns a node's Data and Stat.
func (c *Client) Get(ctx context.Context, path string, options ...CallOption) (Node, error) {
	return c.GetAsync(ctx, path, options...).Wait(ctx)
}

// GetAsync starts [Client.Get].
func (c *Client) GetAsync(ctx context.Context, path string, options ...CallOption) *Future[Node] {
	return c.startNode(ctx, GetOp(path, options...))
}

// Set replaces a node's data if it has this version, or with [AnyVersion].
func (c *Client) Set(
	ctx context.Context, path string, data []byte, version int32, options ...CallOption,
) (Stat, error) {
	return c.SetAsync(ctx, path, data, version, options...).Wait(ctx)
}

// SetAsync starts [Client.Set].
func (c *Client) SetAsync(
	ctx context.Context, path string, data []byte, version int32, options ...CallOption,
) *Future[Stat] {
	return start(ctx, c, SetOp(path, data, version, options...), statOf)
}

// Delete removes a childless node if it has this version, or with [AnyVersion].
func (c *Client) Delete(ctx context.Context, path string, version int32) error {
	return c.DeleteAsync(ctx, path, version).Err(ctx)
}

// DeleteAsync starts [Client.Delete].
func (c *Client) DeleteAsync(ctx context.Context, path string, version int32) *Future[struct{}] {
	return start(ctx, c, DeleteOp(path, version), noResult)
}

// Exists returns a node's Stat, or nil if there is no such node.
func (c *Client) Exists(ctx context.Context, path string, options ...CallOption) (*Stat, error) {
	return c.ExistsAsync(ctx, path, options...).Wait(ctx)
}

// ExistsAsync starts [Client.Exists].
func (c *Client) ExistsAsync(ctx context.Context, path string, options ...CallOption) *Future[*Stat] {
	return start(ctx, c, existsOp(path, options), statIfPresent)
}

func existsOp(path string, options []CallOption) Op {
	o := newOp(path, wire.Request{Op: wire.OpExists, Flags: wire.FlagStat}, options)
	o.mayBeAbsent = true
	return o
}

func statIfPresent(r *wire.Reply) *Stat {
	if r.Err != wire.OK {
		return nil
	}
	stat := r.Stat
	return &stat
}

// Children returns the names of a node's children, in order. For very many,
// use [Client.AllChildren].
func (c *Client) Children(ctx context.Context, path string, options ...CallOption) ([]string, error) {
	return c.ChildrenAsync(ctx, path, options...).Wait(ctx)
}

// ChildrenAsync starts [Client.Children].
func (c *Client) ChildrenAsync(ctx context.Context, path string, options ...CallOption) *Future[[]string] {
	return start(ctx, c, ChildrenOp(path, options...), sortedNames)
}

// List returns a node's Children together with its Stat.
func (c *Client) List(ctx context.Context, path string, options ...CallOption) (Node, error) {
	return c.ListAsync(ctx, path, options...).Wait(ctx)
}

// ListAsync starts [Client.List].
func (c *Client) ListAsync(ctx context.Context, path string, options ...CallOption) *Future[Node] {
	return c.startNode(ctx, newOp(path, wire.Request{Op: wire.OpGetChildren, Flags: wire.FlagStat}, options))
}

// CountDescendants counts all the nodes below a node.
func (c *Client) CountDescendants(ctx context.Context, path string, options ...CallOption) (int, error) {
	return c.CountDescendantsAsync(ctx, path, options...).Wait(ctx)
}

// CountDescendantsAsync starts [Client.CountDescendants].
func (c *Client) CountDescendantsAsync(ctx context.Context, path string, options ...CallOption) *Future[int] {
	return start(ctx, c, newOp(path, wire.Request{Op: wire.OpCountDescendants}, options), countOf)
}

// GetACL returns a node's ACL and Stat.
func (c *Client) GetACL(ctx context.Context, path string, options ...CallOption) (Node, error) {
	return c.GetACLAsync(ctx, path, options...).Wait(ctx)
}

// GetACLAsync starts [Client.GetACL].
func (c *Client) GetACLAsync(ctx context.Context, path string, options ...CallOption) *Future[Node] {
	return c.startNode(ctx, newOp(path, wire.Request{Op: wire.OpGetACL, Flags: wire.FlagStat}, options))
}

// SetACL replaces a node's ACL if its Aversion is this version, or with [AnyVersion].
func (c *Client) SetACL(ctx context.Context, path string, acl []ACL, version int32) (Stat, error) {
	return c.SetACLAsync(ctx, path, acl, version).Wait(ctx)
}

// SetACLAsync starts [Client.SetACL].
func (c *Client) SetACLAsync(ctx context.Context, path string, acl []ACL, version int32) *Future[Stat] {
	request := wire.Request{Op: wire.OpSetACL, Flags: wire.FlagStat, ACL: wire.EncodeACL(acl), Version: version}
	return start(ctx, c, Op{path: path, request: request}, statOf)
}

// Sync makes later reads see every write that finished before it began.
// ZooKeeper promises that only while its leader is not being replaced.
func (c *Client) Sync(ctx context.Context) error { return c.SyncAsync(ctx).Err(ctx) }

// SyncAsync starts [Client.Sync].
func (c *Client) SyncAsync(ctx context.Context) *Future[struct{}] {
	return start(ctx, c, Op{path: "/", request: wire.Request{Op: wire.OpSync}}, noResult)
}
