package sim

import (
	"bytes"
	"slices"
	"sort"

	"github.com/paddock/paddock/wire"
)

// watch is a one-shot watch that has not fired. It was set, or set again, at since.
type watch struct {
	path  string
	kind  wire.WatchKind
	since int64
}

func (wt watch) hears(event wire.EventType) bool {
	return event == wire.NodeDeleted || event != 0 && (event == wire.NodeChildrenChanged) == (wt.kind == wire.WatchChildren) &&
		(event != wire.NodeCreated || wt.kind != wire.WatchChildren)
}

// trigger returns the first committed change that fires the watch.
func (m *model) trigger(wt watch) (version, bool) {
	for _, v := range m.versions[wt.path] {
		if v.zxid > wt.since && wt.hears(v.event) {
			return v, true
		}
	}
	return version{}, false
}

func (c *client) noteWatch(o *op, reply *wire.Reply) {
	wt := watch{string(o.Path), wire.WatchData, reply.Zxid}
	switch {
	case o.Flags&wire.FlagWatch == 0 || reply.Err != wire.OK && o.Op != wire.OpExists:
		return
	case reply.Err != wire.OK:
		wt.kind = wire.WatchExists
	case o.Op == wire.OpGetChildren:
		wt.kind = wire.WatchChildren
	}
	if !slices.ContainsFunc(c.watches, func(old watch) bool { return old.path == wt.path && old.kind == wt.kind }) {
		c.watches = append(c.watches, wt)
	}
}

// checkNotified fails if a reply at zxid has come before a notification that it should follow.
func (c *client) checkNotified(zxid int64) {
	for _, wt := range c.watches {
		if v, fired := c.w.model.trigger(wt); fired && v.zxid <= zxid {
			c.w.failf("%v is shown %#x before hearing that %s was %v at %#x", c, zxid, wt.path, v.event, v.zxid)
		}
	}
}

// takeNotification spends the watches that it answers. A restored watch hears
// how the node differs now, which need not be the first change that it missed.
func (c *client) takeNotification(reply *wire.Reply) {
	restoring := len(c.conn.awaited) > 0 && c.conn.awaited[0].Op == wire.OpSetWatches
	spent := 0
	c.watches = slices.DeleteFunc(c.watches, func(wt watch) bool {
		if wt.path != string(reply.Path) || !wt.hears(reply.Event) || restoring && (spent > 0 || (wt.kind == wire.WatchExists) != (reply.Event == wire.NodeCreated)) {
			return false
		}
		if v, fired := c.w.model.trigger(wt); !fired || !restoring && v.event != reply.Event {
			c.w.failf("%v hears that %s was %v, but after %#x it was %v", c, wt.path, reply.Event, wt.since, v.event)
		}
		spent++
		return true
	})
	if c.w.counts[notifications]++; spent == 0 {
		c.w.failf("%v hears that %s was %v, with no watch left", c, reply.Path, reply.Event)
	}
}

// watchesRestored allows the one gap that ZooKeeper has too: a node that came and went unseen.
func (c *client) watchesRestored(zxid int64) {
	for i, wt := range c.watches {
		if wt.kind == wire.WatchExists && c.w.model.at(wt.path, zxid) == nil {
			c.watches[i].since = zxid
		}
	}
}

// restorers returns the requests that set the session's watches and stream on a new connection.
func (c *client) restorers() (ops []*op) {
	if len(c.watches) > 0 {
		// In the order in which ZooKeeper's protocol sends them.
		slices.SortStableFunc(c.watches, func(a, b watch) int { return int(b.kind) - int(a.kind) })
		o := &op{Request: wire.Request{Op: wire.OpSetWatches, Zxid: c.lastZxid}}
		for _, wt := range c.watches {
			o.Watches = append(o.Watches, wire.Watch{Kind: wt.kind, Path: []byte(wt.path)})
		}
		ops = append(ops, o)
	}
	if c.stream.wanted {
		ops = append(ops, c.stream.opener())
	}
	return ops
}

// stream is complete up to cursor.
type stream struct {
	wanted, recursive bool
	path              string
	cursor            int64
}

func (s *stream) opener() *op {
	o := &op{Request: wire.Request{Op: wire.OpOpenStream, Stream: 1, Path: []byte(s.path), Zxid: s.cursor}}
	if s.recursive {
		o.Flags = wire.FlagRecursive
	}
	return o
}

// takeStreamEvent requires exactly the model's changes since the cursor.
func (c *client) takeStreamEvent(reply *wire.Reply) {
	w, s := c.w, &c.stream
	if reply.Err == wire.ErrHistoryLost && s.wanted {
		*s = stream{}
		return
	}
	if !s.wanted || s.cursor < 0 || reply.Err != wire.OK || reply.Zxid < s.cursor {
		w.failf("%v with the stream %+v gets %+v", c, s, reply)
	}
	var want []version
	journal := w.model.journal
	for _, v := range journal[sort.Search(len(journal), func(i int) bool { return journal[i].zxid > s.cursor }):] {
		covered := v.path == s.path || s.recursive && wire.IsWithin([]byte(v.path), []byte(s.path))
		if v.zxid <= reply.Zxid && covered && v.event != 0 && v.event != wire.NodeChildrenChanged {
			want = append(want, v)
		}
	}
	// The order within a recursive delete is the server's to choose.
	if !slices.ContainsFunc(want, func(v version) bool { return v.event != wire.NodeDeleted }) {
		slices.SortStableFunc(want, func(a, b version) int { return bytes.Compare([]byte(a.path), []byte(b.path)) })
		slices.SortStableFunc(reply.Entries, func(a, b wire.Entry) int { return bytes.Compare(a.Path, b.Path) })
	}
	if !slices.EqualFunc(reply.Entries, want, func(e wire.Entry, v version) bool {
		return v.zxid == reply.Zxid && e.Event == v.event && string(e.Path) == v.path && (v.node == nil || bytes.Equal(e.Data, v.node.data))
	}) {
		w.failf("%v's stream %+v goes on with %+v at %#x, want %+v", c, s, reply.Entries, reply.Zxid, want)
	}
	w.counts[streamChanges] += len(want)
	s.cursor = reply.Zxid
}
