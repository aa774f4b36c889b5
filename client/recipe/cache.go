package recipe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/paddock/paddock/client"
)

// Cache is a copy in memory of a node and all below it that the client may read.
// An unreadable node is left out with all below it; if that is the root, the cache
// fails with [client.ErrNoAuth].
//
// In the native protocol it passes through the states that the tree had, a
// transaction at a time. In ZooKeeper's it converges on the tree, a node at a
// time. While there is no connection it keeps what it has, and [Cache.Stale] says so.
type Cache struct {
	root   string
	stop   context.CancelCauseFunc
	done   chan struct{}
	filled chan struct{}
	// connectionErr is that of the client or the supervisor.
	connectionErr func() error

	// Only the follower changes these, so it reads them without the lock.
	mu      sync.RWMutex
	tree    cachedTree // nil until the first listing
	current bool       // it has caught up on the present connection
	changed chan struct{}
	err     error
}

// Entry is a cached node. Its Data is shared: do not change it.
type Entry struct {
	Path    string
	Data    []byte
	Version int32
	Mzxid   int64
}

// OpenCache returns once the cache is filled. The node need not exist.
func OpenCache(ctx context.Context, c *client.Client, path string) (*Cache, error) {
	inOneSession := func(ctx context.Context, work sessionWork) error { return work(ctx, c) }
	return openCache(ctx, path, inOneSession, c.ConnectionErr)
}

// sessionWork is done with one client, until it fails or its context ends.
type sessionWork = func(context.Context, *client.Client) error

// openCache follows the tree in each session that run gives it.
func openCache(
	ctx context.Context, path string, run func(context.Context, sessionWork) error, connectionErr func() error,
) (*Cache, error) {
	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	cache := &Cache{
		root:          path,
		stop:          stop,
		done:          make(chan struct{}),
		filled:        make(chan struct{}),
		connectionErr: connectionErr,
		changed:       make(chan struct{}),
	}
	go func() { cache.finish(life, run(life, cache.follow)) }()
	select {
	case <-cache.filled:
		return cache, nil
	case <-cache.done:
		return nil, cache.Err()
	case <-ctx.Done():
		cache.Close()
		return nil, failedAt(ctx, "cache", cache.root, ctx.Err())
	}
}

func (c *Cache) finish(ctx context.Context, err error) {
	defer close(c.done)
	defer c.stop(nil)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = failedAt(ctx, "cache", c.root, err)
	close(c.changed)
}

// Get returns a node by its full path.
func (c *Cache) Get(path string) (Entry, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tree.get(path)
}

// Children returns the children of a node, in order.
func (c *Cache) Children(path string) []Entry {
	c.mu.RLock()
	entries := slices.Collect(maps.Values(c.tree[path]))
	c.mu.RUnlock()
	return sortedByPath(entries)
}

// All returns every node, from one state of the cache, in order.
func (c *Cache) All() []Entry {
	var entries []Entry
	c.mu.RLock()
	for _, children := range c.tree {
		entries = slices.AppendSeq(entries, maps.Values(children))
	}
	c.mu.RUnlock()
	return sortedByPath(entries)
}

// Changed returns a channel that is closed at the next change, when the cache
// becomes stale or current, and when it ends. Take it before reading, and no change is missed.
func (c *Cache) Changed() <-chan struct{} {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.changed
}

// Await waits until condition holds, and tests it after each change. It fails with [Cache.Err] or ctx's error.
func (c *Cache) Await(ctx context.Context, condition func() bool) error {
	for {
		changed := c.Changed()
		ended := c.Err()
		if condition() {
			return nil
		}
		if ended != nil {
			return ended
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return failedAt(ctx, "cache", c.root, ctx.Err())
		}
	}
}

// Err says why the cache has ended, and is nil until then. An outage does not end it: see [Cache.Stale].
func (c *Cache) Err() error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.err
}

// Stale is nil while the cache follows the tree, as closely as any read does.
// Otherwise it is [ErrStale], with the cause: the client's ConnectionErr, or [Cache.Err].
// After a reconnect it stays so until the cache has caught up.
func (c *Cache) Stale() error {
	c.mu.RLock()
	current, cause := c.current, c.err
	c.mu.RUnlock()
	if cause == nil {
		cause = c.connectionErr()
	}
	switch {
	case cause != nil:
		return fmt.Errorf("%w: %w", ErrStale, cause)
	case !current:
		return fmt.Errorf("%w: it is catching up", ErrStale)
	}
	return nil
}

// Close stops keeping the cache current.
func (c *Cache) Close() {
	c.stop(client.ErrClosed)
	<-c.done
}

// change makes an edit that readers see all at once.
func (c *Cache) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	close(c.changed)
	c.changed = make(chan struct{})
}

// replace takes a listing, parents first.
func (c *Cache) replace(listing []client.Change, current bool) {
	fresh := cachedTree{}
	fresh.apply(c.root, listing)
	isFirst := c.tree == nil
	c.change(func() {
		c.tree = fresh
		c.current = current
	})
	if isFirst {
		close(c.filled)
	}
}

func (c *Cache) apply(changes []client.Change) {
	if len(changes) > 0 {
		c.change(func() { c.tree.apply(c.root, changes) })
	}
}

func (c *Cache) setCurrent(current bool) {
	if c.current != current {
		c.change(func() { c.current = current })
	}
}
