package client

import (
	"context"
	"strings"

	"github.com/paddock/paddock/wire"
)

// nodeAt returns the result function of a request for path.
func (c *Client) nodeAt(path string) func(*wire.Reply) Node {
	return func(r *wire.Reply) Node { return c.node(path, r) }
}

func statOf(r *wire.Reply) Stat { return r.Stat }

func countOf(r *wire.Reply) int { return int(r.Count) }

// Create makes a node, and returns its Path and Stat.
func (c *Client) Create(ctx context.Context, path string, data []byte, options ...CallOption) (Node, error) {
	return block(ctx, c, CreateOp(path, data, options...), c.nodeAt(path))
}

// CreateAsync starts [Client.Create].
func (c *Client) CreateAsync(ctx context.Context, path string, data []byte, options ...CallOption) *Future[Node] {
	return start(ctx, c, CreateOp(path, data, options...), c.nodeAt(path))
}

// Get returns a node's Data and Stat.
func (c *Client) Get(ctx context.Context, path string, options ...CallOption) (Node, error) {
	return block(ctx, c, GetOp(path, options...), c.nodeAt(path))
}

// GetAsync starts [Client.Get].
func (c *Client) GetAsync(ctx context.Context, path string, options ...CallOption) *Future[Node] {
	return start(ctx, c, GetOp(path, options...), c.nodeAt(path))
}

// Set replaces a node's data if it has this version, or with [AnyVersion].
func (c *Client) Set(
	ctx context.Context, path string, data []byte, version int32, options ...CallOption,
) (Stat, error) {
	return block(ctx, c, SetOp(path, data, version, options...), statOf)
}

// SetAsync starts [Client.Set].
func (c *Client) SetAsync(
	ctx context.Context, path string, data []byte, version int32, options ...CallOption,
) *Future[Stat] {
	return start(ctx, c, SetOp(path, data, version, options...), statOf)
}

// Delete removes a childless node if it has this version, or with [AnyVersion].
func (c *Client) Delete(ctx context.Context, path string, version int32) error {
	_, err := block(ctx, c, DeleteOp(path, version), noResult)
	return err
}

// DeleteAsync starts [Client.Delete].
func (c *Client) DeleteAsync(ctx context.Context, path string, version int32) *Future[struct{}] {
	return start(ctx, c, DeleteOp(path, version), noResult)
}

// Exists returns a node's Stat, or nil if there is no such node.
func (c *Client) Exists(ctx context.Context, path string, options ...CallOption) (*Stat, error) {
	return block(ctx, c, existsOp(path, options), statIfPresent)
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
	return block(ctx, c, ChildrenOp(path, options...), sortedNames)
}

// ChildrenAsync starts [Client.Children].
func (c *Client) ChildrenAsync(ctx context.Context, path string, options ...CallOption) *Future[[]string] {
	return start(ctx, c, ChildrenOp(path, options...), sortedNames)
}

// List returns a node's Children together with its Stat.
func (c *Client) List(ctx context.Context, path string, options ...CallOption) (Node, error) {
	return block(ctx, c, listOp(path, options), c.nodeAt(path))
}

// ListAsync starts [Client.List].
func (c *Client) ListAsync(ctx context.Context, path string, options ...CallOption) *Future[Node] {
	return start(ctx, c, listOp(path, options), c.nodeAt(path))
}

func listOp(path string, options []CallOption) Op {
	return newOp(path, wire.Request{Op: wire.OpGetChildren, Flags: wire.FlagStat}, options)
}

// CountDescendants counts all the nodes below a node.
func (c *Client) CountDescendants(ctx context.Context, path string, options ...CallOption) (int, error) {
	return block(ctx, c, countOp(path, options), countOf)
}

// CountDescendantsAsync starts [Client.CountDescendants].
func (c *Client) CountDescendantsAsync(ctx context.Context, path string, options ...CallOption) *Future[int] {
	return start(ctx, c, countOp(path, options), countOf)
}

func countOp(path string, options []CallOption) Op {
	return newOp(path, wire.Request{Op: wire.OpCountDescendants}, options)
}

// Ephemerals returns the paths of this session's ephemeral nodes that start
// with the text prefix, in order.
func (c *Client) Ephemerals(ctx context.Context, prefix string, options ...CallOption) ([]string, error) {
	return block(ctx, c, c.ephemeralsOp(prefix, options), c.ephemeralPaths)
}

// EphemeralsAsync starts [Client.Ephemerals].
func (c *Client) EphemeralsAsync(ctx context.Context, prefix string, options ...CallOption) *Future[[]string] {
	return start(ctx, c, c.ephemeralsOp(prefix, options), c.ephemeralPaths)
}

func (c *Client) ephemeralsOp(prefix string, options []CallOption) Op {
	if prefix == "" {
		prefix = "/"
	}
	o := newOp(prefix, wire.Request{Op: wire.OpGetEphemerals, Path: []byte(c.chroot + prefix)}, options)
	o.pathless = true
	if prefix[0] != '/' {
		o.invalid = "a prefix starts with a slash"
	}
	return o
}

func (c *Client) ephemeralPaths(r *wire.Reply) []string {
	paths := sortedNames(r)
	for i, path := range paths {
		paths[i] = strings.TrimPrefix(path, c.chroot)
	}
	return paths
}

// GetACL returns a node's ACL and Stat.
func (c *Client) GetACL(ctx context.Context, path string, options ...CallOption) (Node, error) {
	return block(ctx, c, getACLOp(path, options), c.nodeAt(path))
}

// GetACLAsync starts [Client.GetACL].
func (c *Client) GetACLAsync(ctx context.Context, path string, options ...CallOption) *Future[Node] {
	return start(ctx, c, getACLOp(path, options), c.nodeAt(path))
}

func getACLOp(path string, options []CallOption) Op {
	return newOp(path, wire.Request{Op: wire.OpGetACL, Flags: wire.FlagStat}, options)
}

// SetACL replaces a node's ACL if its Aversion is this version, or with [AnyVersion].
func (c *Client) SetACL(ctx context.Context, path string, acl []ACL, version int32) (Stat, error) {
	return block(ctx, c, SetACLOp(path, acl, version), statOf)
}

// SetACLAsync starts [Client.SetACL].
func (c *Client) SetACLAsync(ctx context.Context, path string, acl []ACL, version int32) *Future[Stat] {
	return start(ctx, c, SetACLOp(path, acl, version), statOf)
}

// Sync makes later reads see every write that finished before it began.
// ZooKeeper promises that only while its leader is not being replaced.
func (c *Client) Sync(ctx context.Context) error { return c.SyncAsync(ctx).Err(ctx) }

// SyncAsync starts [Client.Sync].
func (c *Client) SyncAsync(ctx context.Context) *Future[struct{}] {
	return start(ctx, c, Op{path: "/", request: wire.Request{Op: wire.OpSync}}, noResult)
}
