package pipeline

import (
	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

func (c *Conn) addWatch(path []byte, kinds watch.Kinds) wire.Code {
	r := c.r
	r.watchMu.Lock()
	defer r.watchMu.Unlock()
	if full := c.watchLimit(path); full.err != wire.OK && !r.watches.Has(&c.watcher, path, watch.KindsOf(wire.WatchAny)) {
		return c.refuseWatch(full)
	}
	r.watches.Add(&c.watcher, path, kinds)
	return wire.OK
}

// findWatch is checkWatches and removeWatches.
func (c *Conn) findWatch(req *wire.Request) wire.Code {
	r, kinds := c.r, watch.KindsOf(req.WatchKind)
	r.watchMu.Lock()
	defer r.watchMu.Unlock()
	if !r.watches.Has(&c.watcher, req.Path, kinds) {
		return wire.ErrNoWatcher
	}
	if req.Op == wire.OpRemoveWatches {
		r.watches.Remove(&c.watcher, req.Path, kinds)
	}
	return wire.OK
}

// restoreWatches sets a reconnected client's watches again, and fires those that it missed.
func (c *Conn) restoreWatches(req *wire.Request) wire.Code {
	t := c.r.state.Tree
	for _, w := range req.Watches {
		node := t.Find(w.Path)
		var missed wire.EventType
		switch {
		case w.Kind == wire.WatchPersistent || w.Kind == wire.WatchRecursive:
		case w.Kind == wire.WatchExists:
			if node != 0 {
				missed = wire.NodeCreated
			}
		case node == 0:
			missed = wire.NodeDeleted
		case w.Kind == wire.WatchData && t.Meta(node).Mzxid > req.Zxid:
			missed = wire.NodeDataChanged
		case w.Kind == wire.WatchChildren && t.Meta(node).Pzxid > req.Zxid:
			missed = wire.NodeChildrenChanged
		}
		if missed == 0 {
			if err := c.addWatch(w.Path, watch.KindsOf(w.Kind)); err != wire.OK {
				return err
			}
		} else if node == 0 || c.mayRead(node) {
			c.send(&wire.Reply{Op: wire.OpNotification, Zxid: -1, Event: missed, Path: w.Path})
		}
	}
	return wire.OK
}

// fireWatches queues the notifications of an applied transaction.
func (r *Replica) fireWatches(t *txn.Txn) {
	for i := range t.Changes {
		change := &t.Changes[i]
		event := change.Event()
		if event == 0 {
			continue
		}
		r.notify(t.Zxid, event, change.Path, change.ACL)
		if event != wire.NodeDataChanged {
			parent, _ := wire.SplitPath(change.Path)
			r.notify(t.Zxid, wire.NodeChildrenChanged, parent, change.ParentACL)
		}
	}
}

func (r *Replica) notify(zxid int64, event wire.EventType, path []byte, list wire.ACLList) {
	r.watches.Fire(path, event, func(c *Conn) {
		c.mu.Lock()
		if r.opts.ACL.Allows(list, c.who, wire.PermRead) {
			n := &r.event
			n.Reset(wire.OpNotification)
			n.Zxid, n.Event, n.Path = zxid, event, path
			c.send(n)
			r.metrics.notifications.Add(1)
		}
		c.mu.Unlock()
		r.touch(c)
	})
}
