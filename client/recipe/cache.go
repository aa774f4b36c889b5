package recipe

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// Cache is a copy in memory of a node and all below it that the client may read.
//
// In the native protocol it passes through the states that the tree had, a
// transaction at a time. In ZooKeeper's it converges on the tree, a node at a
// time. While there is no connection it keeps what it has.
type Cache struct {
	place place
	stop  context.CancelCauseFunc
	done  chan struct{}

	mu      sync.RWMutex
	tree    cachedTree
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
	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	cache := &Cache{
		place:   newPlace(c, path, nil),
		stop:    stop,
		done:    make(chan struct{}),
		changed: make(chan struct{}),
	}
	filled := cache.changed
	go cache.run(life)
	select {
	case <-filled:
		if err := cache.Err(); err != nil {
			return nil, err
		}
		return cache, nil
	case <-ctx.Done():
		cache.Close()
		return nil, cache.place.failed(ctx, "cache", ctx.Err())
	}
}

func (c *Cache) run(ctx context.Context) {
	defer close(c.done)
	defer c.stop(nil)
	var err error
	for err == nil {
		if c.place.client.Protocol() == wire.Native {
			err = c.followStream(ctx)
		} else {
			err = c.followWatch(ctx)
		}
		if c.mustReload(ctx, err) {
			err = nil
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = c.place.failed(ctx, "cache", err)
	close(c.changed)
}

// Get returns a node by its full path.
func (c *Cache) Get(path string) (Entry, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	entry, ok := c.tree[parentOf(path)][path]
	return entry, ok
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

// Changed returns a channel that is closed at the next change, or when the
// cache ends. Take it before reading, and no change is missed.
func (c *Cache) Changed() <-chan struct{} {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.changed
}

// Err says why the cache is no longer kept current, and is nil until then.
func (c *Cache) Err() error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.err
}

// Close stops keeping the cache current.
func (c *Cache) Close() {
	c.stop(client.ErrClosed)
	<-c.done
}

// apply shows changes to readers all at once. A listing replaces what was there.
func (c *Cache) apply(update client.Update) {
	var fresh cachedTree
	if update.Listing {
		fresh = cachedTree{}
		fresh.apply(update.Changes)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if update.Listing {
		c.tree = fresh
	} else {
		c.tree.apply(update.Changes)
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

// cachedTree holds entries by their parent's path and then their own.
type cachedTree map[string]map[string]Entry

func (t cachedTree) apply(changes []client.Change) {
	for _, change := range changes {
		parent := parentOf(change.Path)
		if change.Type == client.NodeDeleted {
			delete(t[parent], change.Path)
			if len(t[parent]) == 0 {
				delete(t, parent)
			}
			continue
		}
		if t[parent] == nil {
			t[parent] = map[string]Entry{}
		}
		// A copy, so that one small entry does not keep a whole reply alive.
		t[parent][change.Path] = Entry{change.Path, bytes.Clone(change.Data), change.Version, change.Mzxid}
	}
}

func parentOf(node string) string {
	if node == "/" {
		return ""
	}
	return path.Dir(node)
}

func sortedByPath(entries []Entry) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries
}
