package client

import (
	"sync"

	"github.com/paddock/paddock/wire"
)

// watchTable holds a client's watchers. One enters before its request is sent,
// so that closing another cannot remove the server's watch from under it.
type watchTable struct {
	mu       sync.Mutex
	watchers map[watchKey]map[*Watcher]struct{}
}

// watchKey names one watch on the server.
type watchKey struct {
	path string
	kind wire.WatchKind
}

func (w *Watcher) key() watchKey { return watchKey{w.serverPath, w.kind} }

func (w *Watcher) persistent() bool {
	return w.kind == wire.WatchPersistent || w.kind == wire.WatchRecursive
}

func (t *watchTable) add(w *Watcher) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watchers == nil {
		t.watchers = map[watchKey]map[*Watcher]struct{}{}
	}
	if t.watchers[w.key()] == nil {
		t.watchers[w.key()] = map[*Watcher]struct{}{}
	}
	t.watchers[w.key()][w] = struct{}{}
}

func (w *Watcher) activate(absent bool) {
	t := &w.client.watches
	t.mu.Lock()
	defer t.mu.Unlock()
	w.active = true
	w.absent = absent
	if w.err != nil {
		t.unwatch(w)
	}
}

func (w *Watcher) end(cause error) {
	t := &w.client.watches
	t.mu.Lock()
	defer t.mu.Unlock()
	if w.err == nil {
		t.drop(w, cause)
		t.unwatch(w)
	}
}

func (t *watchTable) drop(w *Watcher, cause error) {
	w.err = cause
	close(w.events)
	delete(t.watchers[w.key()], w)
	if len(t.watchers[w.key()]) == 0 {
		delete(t.watchers, w.key())
	}
}

// unwatch removes the server's watch for a dropped watcher, unless it is shared.
func (t *watchTable) unwatch(w *Watcher) {
	if !w.active || t.watchers[w.key()] != nil {
		return
	}
	request := &wire.Request{Op: wire.OpRemoveWatches, Path: []byte(w.serverPath), WatchKind: w.kind}
	handler := ignoreReply
	hasPersistent := t.has(w.serverPath, wire.WatchPersistent) || t.has(w.serverPath, wire.WatchRecursive)
	hasOneShot := t.has(w.serverPath, wire.WatchData) || t.has(w.serverPath, wire.WatchChildren)
	switch {
	case !hasPersistent && !hasOneShot:
		request.WatchKind = wire.WatchAny
	case !hasPersistent || w.client.Protocol() == wire.Native:
		// The server removes only this kind.
	case !w.persistent():
		return // before ZooKeeper 3.9 the persistent watch would go too, and this one goes when it fires
	default:
		handler = func(r *wire.Reply, err error) {
			if err == nil && r.Err == wire.ErrMarshalling {
				t.displace(w)
			}
		}
	}
	// A watch left behind costs only notifications that nobody takes.
	_ = w.client.Chain(request, handler)
}

func (t *watchTable) has(serverPath string, kind wire.WatchKind) bool {
	return t.watchers[watchKey{serverPath, kind}] != nil
}

// displace gets a persistent watch off a ZooKeeper before 3.9, which cannot remove
// one by its kind. It has only one on a path, so it is given the other again.
func (t *watchTable) displace(dropped *Watcher) {
	t.mu.Lock()
	defer t.mu.Unlock()
	other := wire.WatchRecursive
	if dropped.kind == other {
		other = wire.WatchPersistent
	}
	if t.has(dropped.serverPath, other) && !t.has(dropped.serverPath, dropped.kind) {
		request := &wire.Request{Op: wire.OpAddWatch, Path: []byte(dropped.serverPath), WatchKind: other}
		_ = dropped.client.Chain(request, ignoreReply) // refused only when closing
	}
}

func (t *watchTable) notify(r *wire.Reply, path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	event := Event{Type: EventType(r.Event), Path: path, Zxid: r.Zxid}
	fire := func(serverPath []byte, kind wire.WatchKind) {
		for w := range t.watchers[watchKey{string(serverPath), kind}] {
			t.send(w, event)
		}
	}
	fire(r.Path, wire.WatchPersistent)
	if event.Type == NodeChildrenChanged || event.Type == NodeDeleted {
		fire(r.Path, wire.WatchChildren)
	}
	if event.Type == NodeChildrenChanged || !wire.ValidPath(r.Path) {
		return
	}
	fire(r.Path, wire.WatchData)
	for above := r.Path; ; above, _ = wire.SplitPath(above) {
		fire(above, wire.WatchRecursive)
		if len(above) == 1 {
			return
		}
	}
}

func (t *watchTable) send(w *Watcher, event Event) {
	if !w.active {
		return
	}
	select {
	case w.events <- event:
		if !w.persistent() {
			t.drop(w, ErrWatchFired)
		}
	default:
		t.drop(w, ErrSlowConsumer)
		t.unwatch(w)
	}
}

// active lists the watches that a new connection needs.
func (t *watchTable) active() []wire.Watch {
	t.mu.Lock()
	defer t.mu.Unlock()
	var watches []wire.Watch
	for key, watchers := range t.watchers {
		for w := range watchers {
			if !w.active {
				continue
			}
			// Any watcher of a key will do. Had the node been created or deleted between two, the earlier would have fired.
			if w.absent {
				key.kind = wire.WatchExists
			}
			watches = append(watches, wire.Watch{Kind: key.kind, Path: []byte(key.path)})
			break
		}
	}
	return watches
}

func (t *watchTable) each(visit func(*Watcher)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, watchers := range t.watchers {
		for w := range watchers {
			visit(w)
		}
	}
}

func (t *watchTable) reconnected() {
	t.each(func(w *Watcher) {
		if w.persistent() {
			t.send(w, Event{Type: Reconnected, Path: w.path})
		}
	})
}

func (t *watchTable) endAll(cause error) { t.each(func(w *Watcher) { t.drop(w, cause) }) }

// removed ends the watchers whose watch the server has removed.
func (t *watchTable) removed(serverPath string, which wire.WatchKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kinds := []wire.WatchKind{wire.WatchData, wire.WatchChildren, wire.WatchPersistent, wire.WatchRecursive}
	for _, kind := range kinds {
		for w := range t.watchers[watchKey{serverPath, kind}] {
			if w.active && (which == kind || which == wire.WatchAny) {
				t.drop(w, ErrClosed)
			}
		}
	}
}
