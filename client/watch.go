package client

import (
	"context"

	"github.com/paddock/paddock/wire"
)

// EventType says what happened.
type EventType uint8

// Event types.
const (
	NodeCreated         = EventType(wire.NodeCreated)
	NodeDeleted         = EventType(wire.NodeDeleted)
	NodeDataChanged     = EventType(wire.NodeDataChanged)
	NodeChildrenChanged = EventType(wire.NodeChildrenChanged)
	// NodeHidden and NodeShown come only in a stream that is opened [WithACLChanges].
	NodeHidden = EventType(wire.NodeHidden)
	NodeShown  = EventType(wire.NodeShown)
	// Reconnected tells a persistent watcher that it may have missed changes.
	Reconnected EventType = 255
)

// String names the type of event.
func (t EventType) String() string {
	if t == Reconnected {
		return "reconnected"
	}
	return wire.EventType(t).String()
}

// Event is a notification. It is buffered before any reply that shows its change.
type Event struct {
	Type EventType
	Path string
	Zxid int64 // not positive if the server did not say
}

// Watcher delivers the events of one watch. A one-shot watcher ends after its
// event. Close one that is no longer wanted.
type Watcher struct {
	client     *Client
	path       string
	serverPath string
	events     chan Event

	// The watch table's lock guards the rest.
	kind   wire.WatchKind
	active bool // the server has confirmed the watch
	absent bool // and the node did not exist then
	err    error
}

// Events is closed when the watcher has ended and its events are taken.
func (w *Watcher) Events() <-chan Event { return w.events }

// Next waits for an event. After the last it returns [Watcher.Err].
func (w *Watcher) Next(ctx context.Context) (Event, error) {
	select {
	case event, ok := <-w.events:
		if !ok {
			return Event{}, w.Err()
		}
		return event, nil
	case <-ctx.Done():
		return Event{}, ctx.Err()
	}
}

// Err says why the watcher ended, and is nil until then.
func (w *Watcher) Err() error {
	w.client.watches.mu.Lock()
	defer w.client.watches.mu.Unlock()
	return w.err
}

// Close ends the watcher, and removes the server's watch unless others share it.
func (w *Watcher) Close() { w.end(ErrClosed) }

// watched adds a watcher to the read o.
func (c *Client) watched(o Op, kind wire.WatchKind) Op {
	buffer := c.config.watchBuffer
	if o.request.Op != wire.OpAddWatch {
		o.request.Flags |= wire.FlagWatch
		buffer = 1
	}
	o.watcher = &Watcher{
		client:     c,
		path:       o.path,
		serverPath: c.ServerPath(o.path),
		kind:       kind,
		events:     make(chan Event, buffer),
	}
	c.watches.add(o.watcher)
	return o
}

// blockWatched is block for an operation that has a watcher.
func blockWatched[T any](ctx context.Context, c *Client, o Op, result func(*wire.Reply) T) (T, *Watcher, error) {
	value, err := block(ctx, c, o, result)
	if err != nil {
		o.watcher.Close()
		return value, nil, err
	}
	return value, o.watcher, nil
}

// GetW is [Client.Get] with a one-shot watch for the node's change or deletion.
func (c *Client) GetW(ctx context.Context, path string, options ...CallOption) (Node, *Watcher, error) {
	return blockWatched(ctx, c, c.watched(GetOp(path, options...), wire.WatchData), c.nodeAt(path))
}

// GetWAsync starts [Client.GetW]. If the read fails, the watcher ends with its error.
func (c *Client) GetWAsync(ctx context.Context, path string, options ...CallOption) (*Future[Node], *Watcher) {
	o := c.watched(GetOp(path, options...), wire.WatchData)
	return start(ctx, c, o, c.nodeAt(path)), o.watcher
}

// ExistsW is [Client.Exists] with a one-shot watch for the node's creation, change or deletion.
func (c *Client) ExistsW(ctx context.Context, path string, options ...CallOption) (*Stat, *Watcher, error) {
	return blockWatched(ctx, c, c.watched(existsOp(path, options), wire.WatchData), statIfPresent)
}

// ExistsWAsync starts [Client.ExistsW].
func (c *Client) ExistsWAsync(ctx context.Context, path string, options ...CallOption) (*Future[*Stat], *Watcher) {
	o := c.watched(existsOp(path, options), wire.WatchData)
	return start(ctx, c, o, statIfPresent), o.watcher
}

// ChildrenW is [Client.Children] with a one-shot watch for a change of the list, or the node's deletion.
func (c *Client) ChildrenW(ctx context.Context, path string, options ...CallOption) ([]string, *Watcher, error) {
	return blockWatched(ctx, c, c.watched(ChildrenOp(path, options...), wire.WatchChildren), sortedNames)
}

// ChildrenWAsync starts [Client.ChildrenW].
func (c *Client) ChildrenWAsync(ctx context.Context, path string, options ...CallOption) (*Future[[]string], *Watcher) {
	o := c.watched(ChildrenOp(path, options...), wire.WatchChildren)
	return start(ctx, c, o, sortedNames), o.watcher
}

// Watch delivers every event of a node, which need not exist, and [Reconnected]
// after a gap. A consumer that falls behind is ended with [ErrSlowConsumer].
func (c *Client) Watch(ctx context.Context, path string) (*Watcher, error) {
	return c.awaitPersistent(ctx, path, wire.WatchPersistent)
}

// WatchAsync starts [Client.Watch].
func (c *Client) WatchAsync(ctx context.Context, path string) (*Future[struct{}], *Watcher) {
	return c.addWatch(ctx, path, wire.WatchPersistent)
}

// WatchTree is [Client.Watch] for a node and all below it. It has no [NodeChildrenChanged] events.
func (c *Client) WatchTree(ctx context.Context, path string) (*Watcher, error) {
	return c.awaitPersistent(ctx, path, wire.WatchRecursive)
}

// WatchTreeAsync starts [Client.WatchTree].
func (c *Client) WatchTreeAsync(ctx context.Context, path string) (*Future[struct{}], *Watcher) {
	return c.addWatch(ctx, path, wire.WatchRecursive)
}

func (c *Client) awaitPersistent(ctx context.Context, path string, kind wire.WatchKind) (*Watcher, error) {
	_, w, err := blockWatched(ctx, c, c.addWatchOp(path, kind), noResult)
	return w, err
}

func (c *Client) addWatch(ctx context.Context, path string, kind wire.WatchKind) (*Future[struct{}], *Watcher) {
	o := c.addWatchOp(path, kind)
	return start(ctx, c, o, noResult), o.watcher
}

func (c *Client) addWatchOp(path string, kind wire.WatchKind) Op {
	return c.watched(Op{path: path, request: wire.Request{Op: wire.OpAddWatch, WatchKind: kind}}, kind)
}

// CheckWatches returns [ErrNoWatcher] unless the server has such a watch for this client.
func (c *Client) CheckWatches(ctx context.Context, path string, kind wire.WatchKind) error {
	return c.CheckWatchesAsync(ctx, path, kind).Err(ctx)
}

// CheckWatchesAsync starts [Client.CheckWatches].
func (c *Client) CheckWatchesAsync(ctx context.Context, path string, kind wire.WatchKind) *Future[struct{}] {
	return start(ctx, c, Op{path: path, request: wire.Request{Op: wire.OpCheckWatches, WatchKind: kind}}, noResult)
}

// RemoveWatches closes all of this client's watchers of a kind on a path.
func (c *Client) RemoveWatches(ctx context.Context, path string, kind wire.WatchKind) error {
	return c.RemoveWatchesAsync(ctx, path, kind).Err(ctx)
}

// RemoveWatchesAsync starts [Client.RemoveWatches].
func (c *Client) RemoveWatchesAsync(ctx context.Context, path string, kind wire.WatchKind) *Future[struct{}] {
	o := Op{path: path, request: wire.Request{Op: wire.OpRemoveWatches, WatchKind: kind}}
	return start(ctx, c, o, func(*wire.Reply) struct{} {
		c.watches.removed(c.ServerPath(path), kind)
		return struct{}{}
	})
}
