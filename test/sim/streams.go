package sim

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/wire"
)

// stream is complete up to cursor. It moves with its session from one connection to the next.
type stream struct {
	wanted, recursive bool
	path              string
	cursor            int64 // -1 until a stream that starts from now is open
}

// streaming is a stream's life on one connection.
type streaming struct {
	openedAt int64 // 0 while it is not open
	grants   []grant
}

// grant says that changes after zxid are judged by at least these identities.
type grant struct {
	zxid int64
	who  users
}

func (s *streaming) grant(zxid int64, who users) { s.grants = append(s.grants, grant{zxid, who}) }

func (s *streaming) leastUsers(zxid int64) (who users) {
	for _, g := range s.grants {
		if g.zxid < zxid {
			who = g.who
		}
	}
	return who
}

// newStream starts from now, or from a recent change.
func (w *world) newStream() stream {
	s := stream{wanted: true, path: pick(w.rng, "/", "/", "/a", "/b"), recursive: !w.oneIn(4), cursor: -1}
	if w.oneIn(2) {
		s.cursor = w.recentChange(60).zxid
	}
	return s
}

func (s *stream) opener() *op {
	o := &op{Request: wire.Request{Op: wire.OpOpenStream, Stream: 1, Path: []byte(s.path), Zxid: s.cursor}}
	if s.recursive {
		o.Flags = wire.FlagRecursive
	}
	return o
}

func (s *stream) covers(v version) bool {
	if v.event == 0 || v.event == wire.NodeChildrenChanged {
		return false
	}
	return v.path == s.path || s.recursive && within(v.path, s.path)
}

func (c *client) streamOpened(zxid int64) {
	if c.stream.cursor < 0 {
		c.stream.cursor = zxid
	}
	c.conn.streaming = streaming{openedAt: zxid}
	c.conn.streaming.grant(0, c.conn.who)
}

// takeStreamEvent requires the model's changes since the cursor, in order, less those that ACLs hide.
func (c *client) takeStreamEvent(reply *wire.Reply) {
	w, conn := c.w, c.conn
	s := &c.stream
	if conn.streaming.openedAt == 0 {
		w.failf("%v gets %+v, with no stream open", c, reply)
	}
	if reply.Err == wire.ErrHistoryLost {
		*s = stream{}
		conn.streaming = streaming{}
		return
	}
	if reply.Err != wire.OK || reply.Zxid < s.cursor {
		w.failf("%v with the stream %+v gets %+v", c, s, reply)
	}
	entries := reply.Entries
	for _, v := range after(w.model.journal, s.cursor) {
		if v.zxid > reply.Zxid {
			break
		}
		switch {
		case !s.covers(v):
		case !conn.who.may(wire.PermRead, v.acl):
			w.counts[hiddenChanges]++
		case conn.lockedSince(v):
			w.counts[lockedChanges]++
		case v.zxid == reply.Zxid && len(entries) > 0 && v.matches(&entries[0]):
			entries = entries[1:]
			w.counts[streamChanges]++
			w.countIf(v.zxid <= conn.streaming.openedAt, pastChanges)
		case conn.mustStream(v):
			w.failf("%v's stream %+v skips that %s was %v at %#x: %+v", c, s, v.path, v.event, v.zxid, reply)
		}
	}
	if len(entries) > 0 {
		w.failf("%v's stream %+v shows a change that it must not, at %#x: %+v", c, s, reply.Zxid, entries[0])
	}
	s.cursor = reply.Zxid
	conn.shown = max(conn.shown, reply.Zxid)
}

func (v version) matches(e *wire.Entry) bool {
	return e.Event == v.event && string(e.Path) == v.path && (v.node == nil || bytes.Equal(e.Data, v.node.data))
}

// mustStream reports that no ACL of the path, from the change on, has hidden it.
// A stream that is behind also asks later ACLs, and the model cannot tell when it is.
func (c *conn) mustStream(v version) bool {
	who := c.streaming.leastUsers(v.zxid)
	hides := func(later version) bool { return !who.may(wire.PermRead, later.acl) }
	return !slices.ContainsFunc(after(c.w.model.versions[v.path], v.zxid-1), hides)
}

// lockedSince reports that a change was made before the stream opened, and that a later ACL must hide it.
func (c *conn) lockedSince(v version) bool {
	m, openedAt := &c.w.model, c.streaming.openedAt
	if v.zxid > openedAt {
		return false
	}
	node := m.at(v.path, openedAt)
	if node != nil && !c.who.may(wire.PermRead, node.acl) {
		unlocks := func(later version) bool { return later.node == nil || c.who.may(wire.PermRead, later.acl) }
		if !slices.ContainsFunc(after(m.versions[v.path], openedAt), unlocks) {
			return true
		}
	}
	// A node that is gone is guarded by the ACLs that were set before it went.
	gone := node == nil || node.stat.Czxid > v.zxid
	locks := func(later version) bool {
		return later.zxid <= openedAt && later.setsACL() && !c.who.may(wire.PermRead, later.acl)
	}
	return gone && v.event != wire.NodeDeleted && slices.ContainsFunc(after(m.versions[v.path], v.zxid), locks)
}
