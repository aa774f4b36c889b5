package client

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"path"

	"github.com/paddock/paddock/wire"
)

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
		read := func(cursor []byte) *Future[page[Node]] { return c.treePage(ctx, root, cursor, options) }
		paged(ctx, read, yield)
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
