package session

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// visibility says whether a stream may show a change to its client.
type visibility uint8

const (
	hidden visibility = iota
	visible
	undecidable // an ACL that bears on it has been forgotten
	denied      // the client may not read the stream's own node
)

func (s *stream) mayRead(list wire.ACLList) bool {
	return s.conn.lane.opts.ACL.Allows(list, s.conn.watchesAs, wire.PermRead)
}

// isDenied reports whether the stream's own node exists now, and its client may not read it.
func (s *stream) isDenied() bool {
	v := &s.conn.lane.view
	if !v.locked {
		defer v.unlock()
	}
	nodes := v.lock(s.conn).Tree
	node := nodes.Find(s.path)
	return node != 0 && !s.mayRead(nodes.ACL(node))
}

// visibilityOf applies the ACLs to a change. It may lock the lane's view.
//
// A stream that follows listings leaves out what is below an unreadable node. It has
// only the present ACLs of the nodes above to go by, which may be later than the change.
// A copy of the tree comes right all the same, since the client hears of those ACLs in
// their turn: a hidden node takes its subtree along, and a shown one is listed again.
func (s *stream) visibilityOf(zxid int64, change *txn.Change) visibility {
	setsACL := change.Op == wire.OpSetACL
	if !s.followsListings {
		if setsACL {
			return hidden
		}
		return s.ownVisibility(zxid, change)
	}
	if bytes.Equal(change.Path, s.path) {
		if !s.mayRead(change.ACL) && s.isDenied() {
			return denied
		}
	} else if !s.mayReach(zxid, change) {
		return hidden
	} else if s.isACLEvent(change) {
		return s.nameVisibility(change)
	}
	// A deletion shows no data, and must not be hidden by a later node of the same name.
	if setsACL || change.Op == wire.OpDelete && s.mayRead(change.ACL) {
		return visible
	}
	return s.ownVisibility(zxid, change)
}

// mayReach reports whether the client may read every node above a change, from the
// stream's own down. If one of them has since been deleted, a change of data is judged
// by its own ACL alone. An ACL event is then hidden: it could give away a secret
// name, and its node has been deleted too.
func (s *stream) mayReach(zxid int64, change *txn.Change) bool {
	isACLEvent := s.isACLEvent(change)
	parent, _ := wire.SplitPath(change.Path)
	if len(parent) == len(s.path) && !isACLEvent {
		return true // an unreadable parent ends the stream, so this common case needs no lock
	}
	l := s.conn.lane
	nodes := l.view.lock(s.conn).Tree
	l.work -= itemCost + len(parent)
	node := nodes.Find(s.path)
	existedThen := func(node tree.Ref) bool { return node != 0 && nodes.Meta(node).Czxid <= zxid }
	below := bytes.TrimPrefix(parent[len(s.path):], []byte("/"))
	for existedThen(node) {
		if !s.mayRead(nodes.ACL(node)) {
			return false
		}
		if len(below) == 0 {
			return true
		}
		var name []byte
		name, below, _ = bytes.Cut(below, []byte("/"))
		node = nodes.Child(node, name)
	}
	return !isACLEvent
}

// ownVisibility checks the ACLs of the changed node itself. Its later ACLs count too,
// or history would give away what was written before the node was locked down.
func (s *stream) ownVisibility(zxid int64, change *txn.Change) visibility {
	l := s.conn.lane
	if !s.mayRead(change.ACL) {
		return hidden
	}
	if s.state == live {
		return visible
	}
	nodes := l.view.lock(s.conn).Tree
	node := nodes.Find(change.Path)
	switch {
	case node != 0 && !s.mayRead(nodes.ACL(node)):
		return hidden
	case node != 0 && nodes.Meta(node).Czxid <= zxid, change.Op == wire.OpDelete, zxid > s.openedAt:
		return visible
	}
	past := l.replay.pastACLs.byPath[string(change.Path)]
	switch {
	case slices.ContainsFunc(past.known, func(a pastACL) bool { return a.zxid >= zxid && !s.mayRead(a.list) }):
		return hidden
	case past.forgotten >= zxid:
		return undecidable
	}
	return visible
}

// isACLEvent reports whether a change can be sent only as NodeHidden or NodeShown.
func (s *stream) isACLEvent(change *txn.Change) bool {
	return change.Op == wire.OpSetACL || change.Op == wire.OpDelete && !s.mayRead(change.ACL)
}

// nameVisibility lets an ACL event name only a node that the client can list, or could.
// A setACL does not record the parent's ACL, so it is left out once its node has gone.
// A deletion does record it, and then takes the node out of the client's copy instead.
func (s *stream) nameVisibility(change *txn.Change) visibility {
	if change.Op == wire.OpDelete && s.mayRead(change.ParentACL) {
		return visible
	}
	if change.Op == wire.OpSetACL && s.conn.lane.view.lock(s.conn).Tree.Find(change.Path) != 0 {
		return visible
	}
	return hidden
}
