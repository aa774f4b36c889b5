package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paddock/paddock/wire"
)

// watch is one that the server should hold. It counts from the reply that set it.
type watch struct {
	path string
	kind wire.WatchKind
}

func (wt watch) persistent() bool {
	return wt.kind == wire.WatchPersistent || wt.kind == wire.WatchRecursive
}

func (wt watch) hears(v version) bool {
	ofChildren := v.event == wire.NodeChildrenChanged
	switch {
	case v.event == 0:
		return false
	case wt.kind == wire.WatchRecursive:
		return !ofChildren && within(v.path, wt.path)
	case v.path != wt.path:
		return false
	case wt.kind == wire.WatchChildren:
		return ofChildren || v.event == wire.NodeDeleted
	}
	return !ofChildren || wt.kind == wire.WatchPersistent
}

// is reports whether checkWatches or removeWatches means this watch.
func (wt watch) is(path string, kind wire.WatchKind) bool {
	sameKind := kind == wt.kind || kind == wire.WatchData && wt.kind == wire.WatchExists
	return path == wt.path && (sameKind || kind == wire.WatchAny)
}

type notification struct {
	zxid  int64 // -1 for one that a restored watch missed
	path  string
	event wire.EventType
}

func (n notification) String() string {
	return fmt.Sprintf("%s was %v at %#x", n.path, n.event, n.zxid)
}

// watching works out the exact sequence of notifications that one connection must get.
type watching struct {
	cursor int64          // the watches have fired for all changes up to here
	due    []notification // fired, and not yet heard
	// who is held for certain after the cursor. It lags behind an auth reply that has no zxid.
	who users

	restoring bool           // setWatches is not yet answered, so no watch is set
	missed    []notification // heard meanwhile
}

// fireWatches works out the notifications up to zxid. A change that the client may not read spends a watch too.
func (c *client) fireWatches(zxid int64) {
	w, n := c.w, &c.conn.watching
	changes := after(w.model.journal, n.cursor)
	n.cursor = max(n.cursor, zxid)
	for _, v := range changes {
		if v.zxid > zxid || n.restoring || len(c.watches) == 0 {
			return
		}
		heard := false
		c.watches = slices.DeleteFunc(c.watches, func(wt watch) bool {
			if !wt.hears(v) {
				return false
			}
			heard = true
			w.countIf(wt.kind == wire.WatchPersistent, persistentFirings)
			w.countIf(wt.kind == wire.WatchRecursive, recursiveFirings)
			return !wt.persistent()
		})
		if heard && n.who.may(wire.PermRead, v.acl) {
			n.due = append(n.due, notification{v.zxid, v.path, v.event})
		} else if heard {
			w.counts[hiddenNotifications]++
		}
	}
}

// checkNotified fails if a reply at zxid has come before a notification that it should follow.
func (c *client) checkNotified(zxid int64) {
	n := &c.conn.watching
	c.fireWatches(zxid)
	n.who = c.conn.who
	if len(n.due) > 0 && n.due[0].zxid <= zxid {
		c.w.failf("%v is shown %#x before hearing that %v", c, zxid, n.due[0])
	}
}

func (c *client) takeNotification(reply *wire.Reply) {
	w, conn := c.w, c.conn
	n := &conn.watching
	got := notification{reply.Zxid, string(reply.Path), reply.Event}
	w.counts[notifications]++
	if n.restoring && got.zxid < 0 && conn.awaited[0].Op == wire.OpSetWatches {
		n.missed = append(n.missed, got)
		return
	}
	// This change, unlike earlier ones, is known to follow every auth reply so far.
	c.fireWatches(got.zxid - 1)
	n.who = conn.who
	c.fireWatches(got.zxid)
	if len(n.due) == 0 {
		w.failf("%v hears that %v, with no watch that may: it has %v", c, got, c.watches)
	}
	if got != n.due[0] {
		w.failf("%v hears that %v before hearing that %v", c, got, n.due[0])
	}
	n.due = n.due[1:]
	conn.shown = max(conn.shown, got.zxid)
}

func (c *client) noteWatch(o *op, reply *wire.Reply) {
	wt := watch{string(o.Path), wire.WatchData}
	switch {
	case o.Op == wire.OpAddWatch:
		wt.kind = o.WatchKind
	case o.Flags&wire.FlagWatch == 0:
		return
	case o.Op == wire.OpExists && reply.Err == wire.ErrNoNode:
		wt.kind = wire.WatchExists
	case reply.Err != wire.OK:
		return
	case o.Op == wire.OpGetChildren:
		wt.kind = wire.WatchChildren
	}
	if !slices.Contains(c.watches, wt) {
		c.watches = append(c.watches, wt)
	}
}

// findWatches carries out checkWatches and removeWatches.
func (c *client) findWatches(req *wire.Request) wire.Code {
	meant := func(wt watch) bool { return wt.is(string(req.Path), req.WatchKind) }
	if !slices.ContainsFunc(c.watches, meant) {
		return wire.ErrNoWatcher
	}
	if req.Op == wire.OpRemoveWatches {
		c.w.counts[removedWatches]++
		c.watches = slices.DeleteFunc(c.watches, meant)
	} else {
		c.w.counts[checkedWatches]++
	}
	return wire.OK
}

// restoreWatches returns the request that sets the session's watches on a new connection.
func (c *client) restoreWatches() *op {
	c.conn.watching.restoring = true
	o := &op{Request: wire.Request{Op: wire.OpSetWatches, Zxid: c.lastZxid}}
	for _, wt := range c.watches {
		o.Watches = append(o.Watches, wire.Watch{Kind: wt.kind, Path: []byte(wt.path)})
	}
	return o
}

// watchesRestored requires that the client has heard, in any order, what its watches missed between two zxids.
func (c *client) watchesRestored(seen, zxid int64) {
	w, n := c.w, &c.conn.watching
	var want []notification
	c.watches = slices.DeleteFunc(c.watches, func(wt watch) bool {
		node := w.model.at(wt.path, zxid)
		event := wt.missed(node, seen)
		if event != 0 && (node == nil || c.conn.who.may(wire.PermRead, node.acl)) {
			want = append(want, notification{-1, wt.path, event})
		}
		w.countIf(wt.persistent(), restoredPersistent)
		return event != 0
	})
	order := func(a, b notification) int { return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.event, b.event)) }
	slices.SortFunc(want, order)
	slices.SortFunc(n.missed, order)
	if !slices.Equal(n.missed, want) {
		w.failf("%v restores its watches of %#x at %#x and hears %v, want %v", c, seen, zxid, n.missed, want)
	}
	w.counts[missedNotifications] += len(want)
	n.restoring = false
}

// missed says how a node differs from what a client saw. As in ZooKeeper, a persistent
// watch hears nothing of the gap, and nor does a watch on a node that came and went.
func (wt watch) missed(node *znode, seen int64) wire.EventType {
	switch {
	case wt.persistent(), wt.kind == wire.WatchExists && node == nil:
		return 0
	case wt.kind == wire.WatchExists:
		return wire.NodeCreated
	case node == nil:
		return wire.NodeDeleted
	case wt.kind == wire.WatchData && node.stat.Mzxid > seen:
		return wire.NodeDataChanged
	case wt.kind == wire.WatchChildren && node.stat.Pzxid > seen:
		return wire.NodeChildrenChanged
	}
	return 0
}
