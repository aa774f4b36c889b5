package recipe

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// place is where a recipe keeps its nodes.
type place struct {
	client *client.Client
	path   string
	acl    []client.CallOption
	owner  []byte
}

// Option configures a recipe.
type Option func(*place)

// WithACL creates the recipe's nodes, and any missing parents, with this ACL
// instead of one that is open to all.
func WithACL(acl ...client.ACL) Option {
	return func(p *place) { p.acl = []client.CallOption{client.WithACL(acl...)} }
}

// WithOwner puts a name in the nodes that wait and hold, for operators to read.
func WithOwner(name string) Option {
	return func(p *place) { p.owner = []byte(name) }
}

func newPlace(c *client.Client, path string, options []Option) place {
	p := place{client: c, path: path}
	for _, option := range options {
		option(&p)
	}
	return p
}

// child does not clean the result, so that the client refuses a bad path.
func child(dir, name string) string {
	if dir == "/" || dir == "" {
		return dir + name
	}
	return dir + "/" + name
}

// with returns the options of a create.
func (p *place) with(options ...client.CallOption) []client.CallOption {
	return slices.Concat(options, p.acl)
}

// ensure creates dir, which is p.path or below it. The options do not apply
// above p.path, since those nodes are not the recipe's alone.
func (p *place) ensure(ctx context.Context, dir string, options ...client.CallOption) error {
	if !wire.ValidPath([]byte(p.path)) { // before any parent is made
		return fmt.Errorf("%w: not a valid absolute path", client.ErrBadArguments)
	}
	return p.retry(ctx, func() error {
		if err := p.client.EnsurePath(ctx, path.Dir(p.path), p.acl...); err != nil {
			return err
		}
		return p.client.EnsurePath(ctx, dir, p.with(options...)...)
	})
}

// interrupted reports whether the request went unanswered, and ctx allows another attempt.
func (p *place) interrupted(ctx context.Context, err error) bool {
	return unanswered(err) && ctx.Err() == nil
}

// retry repeats an idempotent step until it is answered. It needs no pause:
// requests wait in the client while there is no connection.
func (p *place) retry(ctx context.Context, step func() error) error {
	for {
		if err := step(); !p.interrupted(ctx, err) {
			return err
		}
	}
}

// read is retry for a step with a result.
func read[T any](ctx context.Context, p *place, step func() (T, error)) (value T, err error) {
	err = p.retry(ctx, func() error {
		value, err = step()
		return err
	})
	return value, err
}

func (p *place) sync(ctx context.Context) error {
	return p.retry(ctx, func() error { return p.client.Sync(ctx) })
}

func (p *place) children(ctx context.Context, dir string) ([]string, error) {
	return read(ctx, p, func() ([]string, error) { return p.client.Children(ctx, dir) })
}

func (p *place) get(ctx context.Context, node string) (client.Node, error) {
	return read(ctx, p, func() (client.Node, error) { return p.client.Get(ctx, node) })
}

func (p *place) getW(ctx context.Context, path string) (node client.Node, w *client.Watcher, err error) {
	err = p.retry(ctx, func() error {
		node, w, err = p.client.GetW(ctx, path)
		return err
	})
	return node, w, err
}

func (p *place) existsW(ctx context.Context, node string) (stat *client.Stat, w *client.Watcher, err error) {
	err = p.retry(ctx, func() error {
		stat, w, err = p.client.ExistsW(ctx, node)
		return err
	})
	return stat, w, err
}

func (p *place) childrenW(ctx context.Context, dir string) (names []string, w *client.Watcher, err error) {
	err = p.retry(ctx, func() error {
		names, w, err = p.client.ChildrenW(ctx, dir)
		return err
	})
	return names, w, err
}

// await waits for a one-shot watch, and closes it.
func await(ctx context.Context, w *client.Watcher) (client.EventType, error) {
	defer w.Close()
	event, err := w.Next(ctx)
	return event.Type, err
}

// awaitDeletion waits until a node whose name is never reused has gone.
func (p *place) awaitDeletion(ctx context.Context, node string) error {
	for {
		_, w, err := p.getW(ctx, node) // unlike ExistsW, it leaves no watch on a missing node
		if err != nil {
			return ignore(err, client.ErrNoNode)
		}
		if event, err := await(ctx, w); err != nil || event == client.NodeDeleted {
			return err
		}
	}
}

// stillThere is an operation that fails once the node has gone. In ZooKeeper's
// protocol it cannot tell a later node of the same name.
func (p *place) stillThere(node string, czxid int64) client.Op {
	if p.client.Protocol() == wire.Native {
		return client.CheckCreatedOp(node, czxid)
	}
	return client.CheckOp(node, client.AnyVersion)
}

// createOnce makes an empty node unless it exists.
func (p *place) createOnce(ctx context.Context, node string) error {
	_, err := read(ctx, p, func() (client.Node, error) { return p.client.Create(ctx, node, nil, p.acl...) })
	return ignore(err, client.ErrNodeExists)
}

// failed is failedAt for the recipe's path.
func (p *place) failed(ctx context.Context, what string, err error) error {
	return failedAt(ctx, what, p.path, err)
}
