package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"

	"github.com/paddock/paddock/wire"
)

// DefaultDeleteLimit is the most nodes that DeleteTree removes when its limit is 0.
const DefaultDeleteLimit = 100_000

// page is part of a listing.
type page[T any] struct {
	items  []T
	cursor []byte // where the next page starts
	more   bool
}

// pageOp reads one page. Pages are separate reads anyway, so any may be repeated.
func pageOp(op wire.Op, path string, cursor []byte, options []CallOption) Op {
	o := newOp(path, wire.Request{Op: op, Cursor: cursor}, options)
	o.repeatable = true
	return o
}

func paged[T any](ctx context.Context, read func(cursor []byte) *Future[page[T]], yield func(T, error) bool) {
	for p := (page[T]{more: true}); p.more; {
		var err error
		p, err = read(p.cursor).Wait(ctx)
		if err != nil {
			var none T
			yield(none, err)
			return
		}
		for _, item := range p.items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// AllChildren yields the names of a node's children in order, a page at a time,
// and ends after any error. A child that exists throughout is yielded once.
// ZooKeeper's protocol has only one page.
func (c *Client) AllChildren(ctx context.Context, path string, options ...CallOption) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		op := wire.OpChildrenPage
		if c.Protocol() == wire.ZooKeeper {
			op = wire.OpGetChildren
		}
		paged(ctx, func(cursor []byte) *Future[page[string]] {
			return start(ctx, c, pageOp(op, path, cursor, options), func(r *wire.Reply) page[string] {
				p := page[string]{items: sortedNames(r), cursor: cursor, more: r.More}
				if len(p.items) > 0 {
					p.cursor = []byte(p.items[len(p.items)-1])
				}
				return p
			})
		}, yield)
	}
}

// Walk yields the Path, Data and Stat of root and of each node below it that
// the caller may read, parents first, and ends after any error. It is not one
// state of the tree; [WithListing] gives that.
func (c *Client) Walk(ctx context.Context, root string, options ...CallOption) iter.Seq2[Node, error] {
	return func(yield func(Node, error) bool) {
		if c.Protocol() == wire.ZooKeeper {
			c.walkByNode(ctx, root, options, yield)
			return
		}
		paged(ctx, func(cursor []byte) *Future[page[Node]] { return c.treePage(ctx, root, cursor, options) }, yield)
	}
}

func (c *Client) treePage(ctx context.Context, root string, cursor []byte, options []CallOption) *Future[page[Node]] {
	return start(ctx, c, pageOp(wire.OpTreePage, root, cursor, options), func(r *wire.Reply) page[Node] {
		p := page[Node]{items: make([]Node, len(r.Entries)), cursor: bytes.Clone(r.Path), more: r.More}
		for i := range r.Entries {
			e := &r.Entries[i]
			p.items[i] = Node{Path: c.clientPath(e.Path), Data: bytes.Clone(e.Data), Stat: e.Stat}
		}
		return p
	})
}

// walkByNode is Walk in ZooKeeper's protocol: level by level, many reads at a time.
func (c *Client) walkByNode(ctx context.Context, root string, options []CallOption, yield func(Node, error) bool) {
	const readsAtOnce = 256
	for todo := []string{root}; len(todo) > 0; {
		reads := make([]*Future[Node], min(len(todo), readsAtOnce))
		for i := range reads {
			reads[i] = c.GetAsync(ctx, todo[i], options...)
		}
		todo = todo[len(reads):]
		for _, read := range reads {
			node, err := read.Wait(ctx)
			var names []string
			if err == nil && node.Stat.NumChildren > 0 {
				names, err = c.Children(ctx, node.Path)
			}
			if read.path != root && (errors.Is(err, ErrNoAuth) || errors.Is(err, ErrNoNode)) {
				continue
			}
			if !yield(node, err) || err != nil {
				return
			}
			for _, name := range names {
				todo = append(todo, path.Join(node.Path, name))
			}
		}
	}
}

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

// ensure takes a server's path if the node is above the chroot.
func (c *Client) ensure(ctx context.Context, node string, aboveChroot bool, options []CallOption) error {
	exists, create := existsOp(node, nil), CreateOp(node, nil, options...)
	if aboveChroot {
		exists.ignoreChroot()
		create.ignoreChroot()
	}
	if stat, err := block(ctx, c, exists, statIfPresent); stat != nil || errors.Is(err, ErrNoAuth) {
		return nil
	} else if err != nil {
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
