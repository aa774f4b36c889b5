package pipeline

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

const (
	maxMultiReadBytes = 24 << 20
	// What a name, and a reply or a result, take beside their own bytes, at most.
	nameOverhead  = 4
	replyOverhead = 96
)

// contentBytes is an upper bound on the encoded size of a reply with names or results.
func contentBytes(reply *wire.Reply) int {
	size := replyOverhead + len(reply.Path) + len(reply.Data)
	for _, name := range reply.Names {
		size += len(name) + nameOverhead
	}
	for i := range reply.Results {
		size += contentBytes(&reply.Results[i])
	}
	return size
}

// read answers from the tree. The reply aliases it, so it is encoded before the lock goes.
func (c *Conn) read(s *scratch, req *wire.Request, reply *wire.Reply) wire.Code {
	switch req.Op {
	case wire.OpMultiRead:
		return c.multiRead(s, req, reply)
	case wire.OpGetEphemerals:
		return c.listEphemerals(req, reply)
	case wire.OpAddWatch:
		return c.addWatch(req.Path, watch.KindsOf(req.WatchKind))
	}
	st, path := c.r.state, req.Path
	if len(path) == 0 {
		path = []byte("/")
	}
	node := s.ahead.Find(st.Tree, path)
	if node == 0 {
		return c.readMissing(req)
	}
	needs, list := wire.PermRead, st.Tree.ACL(node)
	if req.Op == wire.OpGetACL {
		needs |= wire.PermAdmin
	}
	if !c.r.opts.ACL.Allows(list, c.who, needs) {
		return wire.ErrNoAuth
	}
	var kinds watch.Kinds
	switch req.Op {
	case wire.OpExists:
		kinds = watch.Data
	case wire.OpGetData:
		reply.Data, kinds = st.Data(node), watch.Data
	case wire.OpGetChildren:
		if kinds = watch.Children; c.listChildren(node, nil, st.Tree.NumChildren(node), wire.MaxReplyBytes, reply) {
			c.r.warn("refusing a listing that is too large for one reply", "client", c.client.Address, "path", string(path), "limit", wire.MaxReplyBytes)
			return wire.ErrTooLarge
		}
	case wire.OpChildrenPage:
		reply.More, kinds = c.listChildren(node, req.Cursor, pageLimit(req), maxPageBytes, reply), watch.Children
	case wire.OpTreePage:
		c.listTree(s, path, req, reply)
	case wire.OpGetACL:
		if reply.ACL = list; !c.r.opts.ACL.Allows(list, c.who, wire.PermAdmin) {
			reply.ACL = c.r.opts.ACL.Redact(list)
		}
	case wire.OpCountDescendants:
		reply.Count = int32(st.Tree.Descendants(node))
	}
	if reply.HasStat = req.Flags&wire.FlagStat != 0; reply.HasStat {
		st.Stat(node, &reply.Stat)
	}
	if req.Flags&wire.FlagWatch != 0 && kinds != 0 {
		return c.addWatch(path, kinds)
	}
	return wire.OK
}

func (c *Conn) readMissing(req *wire.Request) wire.Code {
	switch {
	case req.Op != wire.OpExists:
	case bytes.IndexByte(req.Path, 0) >= 0:
		return wire.ErrBadArguments
	case req.Flags&wire.FlagWatch != 0:
		if err := c.addWatch(req.Path, watch.Data); err != wire.OK {
			return err
		}
	}
	return wire.ErrNoNode
}

func pageLimit(req *wire.Request) int {
	if req.Limit == 0 {
		return wire.MaxPageItems
	}
	return int(min(req.Limit, wire.MaxPageItems))
}

// listChildren adds the names after a cursor, and reports whether a limit left any out.
func (c *Conn) listChildren(node tree.Ref, after []byte, limit, room int, reply *wire.Reply) (more bool) {
	reply.Names = slices.Grow(reply.Names, min(limit, c.r.state.Tree.NumChildren(node), room/nameOverhead))
	for name := range c.r.state.Tree.Children(node, after) {
		if len(reply.Names) == limit || room <= 0 {
			return true
		}
		reply.Names = append(reply.Names, name)
		c.visited++
		room -= len(name) + nameOverhead
	}
	return false
}

func (c *Conn) multiRead(s *scratch, req *wire.Request, reply *wire.Reply) wire.Code {
	room := maxMultiReadBytes
	for i := range req.Ops {
		op := &req.Ops[i]
		c.visited++
		op.Flags &^= wire.FlagWatch
		result := reply.AddResult(op.Op)
		if result.Err = c.read(s, op, result); result.Err != wire.OK {
			result.Path = op.Path
		}
		if room -= contentBytes(result); room < 0 {
			reply.Results = nil
			return c.r.pastLimit(wire.ErrTooLarge, "bytes of a multiRead's results", maxMultiReadBytes)
		}
	}
	return wire.OK
}

func (c *Conn) listEphemerals(req *wire.Request, reply *wire.Reply) wire.Code {
	prefix, room := req.Path, wire.MaxReplyBytes
	if trimmed := bytes.TrimSpace(prefix); len(trimmed) == 0 || string(trimmed) == "/" {
		prefix = nil
	}
	for path := range c.r.state.EphemeralPaths(c.session) {
		c.visited++
		if !bytes.HasPrefix(path, prefix) {
			continue
		}
		if room -= len(path) + nameOverhead; room < 0 {
			reply.Names = nil
			return c.r.pastLimit(wire.ErrTooLarge, "bytes of a listing of ephemerals", wire.MaxReplyBytes)
		}
		reply.Names = append(reply.Names, path)
	}
	slices.SortFunc(reply.Names, bytes.Compare)
	return wire.OK
}

// expectedReply estimates the size of the reply to a request that must wait.
func (c *Conn) expectedReply(s *scratch, req *wire.Request) int {
	const typicalName = 32
	t := c.r.state.Tree
	size := replyOverhead
	switch req.Op {
	case wire.OpGetData:
		if node := s.ahead.Find(t, req.Path); node != 0 {
			size += t.DataLen(node)
		}
		if c.queue.writes == 0 {
			c.largestWrite = 0
		}
		size = max(size, c.largestWrite)
	case wire.OpGetChildren, wire.OpGetACL:
		if node := s.ahead.Find(t, req.Path); node != 0 {
			size += typicalName*t.NumChildren(node) + len(t.ACL(node))
		}
	case wire.OpChildrenPage, wire.OpTreePage, wire.OpGetEphemerals:
		size += maxPageBytes
	case wire.OpMultiRead:
		for i := range req.Ops {
			size += c.expectedReply(s, &req.Ops[i])
		}
	}
	return size
}
