// Package read holds ZooKeeper's rules for reads, as functions of a state. It
// knows nothing of connections or watches.
//
// The caller holds the state's lock. A reply aliases the tree, so the caller
// encodes or copies it before the lock goes.
package read

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// Caller is who asks.
type Caller struct {
	Session int64
	Who     acl.Identities
}

// Reader answers reads for one goroutine.
type Reader struct {
	Policy   *acl.Policy
	Warnings *logging.Deferred
	Ahead    tree.Lookahead
	// Visited grows with the nodes that reads have looked at, so that the caller can bound its hold of the lock.
	Visited int
	// OmitNames leaves a getChildren or a getEphemerals without its names, which the caller has in a Listing.
	OmitNames bool

	room  int    // bytes left in the reply at hand
	paths []byte // of the tree page at hand
}

// Path returns the node that a read names: an empty path is the root.
func Path(req *wire.Request) []byte {
	if len(req.Path) == 0 {
		return []byte("/")
	}
	return req.Path
}

// Answer fills reply, which has been reset. It returns the node that req names, if that exists.
func (r *Reader) Answer(st *state.State, caller *Caller, req *wire.Request, reply *wire.Reply) (node tree.Ref) {
	r.room = wire.MaxReplyBytes
	return r.answer(st, caller, req, reply)
}

func (r *Reader) answer(st *state.State, caller *Caller, req *wire.Request, reply *wire.Reply) (node tree.Ref) {
	switch req.Op {
	case wire.OpMultiRead:
		reply.Err = r.multiRead(st, caller, req, reply)
	case wire.OpGetEphemerals:
		reply.Err = r.listEphemerals(st, caller, req, reply)
	default:
		node = r.Ahead.Find(st.Tree, Path(req))
		reply.Err = r.readNode(st, caller, node, req, reply)
	}
	if reply.Err != wire.OK && reply.Path == nil {
		reply.Path = req.Path
	}
	return node
}

// DependsOnOneNode reports whether the answer to op stays the same for as long as its node's stamp does.
func DependsOnOneNode(op wire.Op) bool {
	return op == wire.OpGetData || op == wire.OpExists || op == wire.OpGetChildren || op == wire.OpGetACL
}

func (r *Reader) readNode(
	st *state.State, caller *Caller, node tree.Ref, req *wire.Request, reply *wire.Reply,
) wire.Code {
	if node == 0 && req.Op == wire.OpExists && bytes.IndexByte(req.Path, 0) >= 0 {
		return wire.ErrBadArguments
	}
	if node == 0 {
		return wire.ErrNoNode
	}
	list := st.Tree.ACL(node)
	needs := wire.PermRead
	if req.Op == wire.OpGetACL {
		needs |= wire.PermAdmin
	}
	if !r.Policy.Allows(list, caller.Who, needs) {
		return wire.ErrNoAuth
	}
	switch req.Op {
	case wire.OpGetData:
		reply.Data = st.Data(node)
	case wire.OpGetChildren:
		if !r.OmitNames && r.listChildren(st, node, nil, st.Tree.NumChildren(node), r.room, reply) {
			return r.TooLarge(req)
		}
	case wire.OpChildrenPage:
		reply.More = r.listChildren(st, node, req.Cursor, pageLimit(req), MaxPageBytes, reply)
	case wire.OpTreePage:
		r.listTree(st, caller, req, reply)
	case wire.OpGetACL:
		reply.ACL = list
		if !r.Policy.Allows(list, caller.Who, wire.PermAdmin) {
			reply.ACL = r.Policy.Redact(list)
		}
	case wire.OpCountDescendants:
		reply.Count = int32(st.Tree.Descendants(node))
	}
	reply.HasStat = req.Flags&wire.FlagStat != 0
	if reply.HasStat {
		st.Stat(node, &reply.Stat)
	}
	return wire.OK
}

// MayRead reports whether the node's ACL lets the caller read it.
func (r *Reader) MayRead(st *state.State, caller *Caller, node tree.Ref) bool {
	return r.Policy.Allows(st.Tree.ACL(node), caller.Who, wire.PermRead)
}

// TooLarge refuses a listing or a multiRead. It logs the limit, since the error code does not name it.
func (r *Reader) TooLarge(req *wire.Request) wire.Code {
	switch req.Op {
	case wire.OpMultiRead:
		r.Warnings.Warn("refusing a request", "limit", "bytes of a multiRead's results", "value", wire.MaxReplyBytes)
	case wire.OpGetEphemerals:
		r.Warnings.Warn("refusing a request", "limit", "bytes of a listing of ephemerals", "value", wire.MaxReplyBytes)
	default:
		const message = "refusing a listing that is too large for one reply"
		r.Warnings.Warn(message, "path", string(req.Path), "limit", wire.MaxReplyBytes)
	}
	return wire.ErrTooLarge
}

// listChildren adds the names after a cursor, and reports whether a limit left any out.
func (r *Reader) listChildren(st *state.State, node tree.Ref, after []byte, limit, room int, reply *wire.Reply) bool {
	reply.Names = slices.Grow(reply.Names, min(limit, st.Tree.NumChildren(node), room/NameOverhead))
	for name := range st.Tree.Children(node, after) {
		if len(reply.Names) == limit || room <= 0 {
			return true
		}
		reply.Names = append(reply.Names, name)
		r.Visited++
		room -= len(name) + NameOverhead
	}
	return false
}

func (r *Reader) multiRead(st *state.State, caller *Caller, req *wire.Request, reply *wire.Reply) wire.Code {
	for i := range req.Ops {
		r.Visited++
		result := reply.AddResult(req.Ops[i].Op)
		r.answer(st, caller, &req.Ops[i], result)
		r.room -= ContentBytes(result)
		if r.room < 0 {
			reply.Results = nil
			return r.TooLarge(req)
		}
	}
	return wire.OK
}

// EphemeralPrefix returns what the paths in the answer to a getEphemerals start with.
func EphemeralPrefix(req *wire.Request) []byte {
	if trimmed := bytes.TrimSpace(req.Path); len(trimmed) == 0 || string(trimmed) == "/" {
		return nil
	}
	return req.Path
}

func (r *Reader) listEphemerals(st *state.State, caller *Caller, req *wire.Request, reply *wire.Reply) wire.Code {
	if r.OmitNames {
		return wire.OK
	}
	prefix := EphemeralPrefix(req)
	room := wire.MaxReplyBytes
	for node := range st.EphemeralsAfter(caller.Session, 0) {
		r.Visited++
		path := st.Tree.AppendPath(nil, node)
		if !bytes.HasPrefix(path, prefix) {
			continue
		}
		room -= len(path) + NameOverhead
		if room < 0 {
			reply.Names = nil
			return r.TooLarge(req)
		}
		reply.Names = append(reply.Names, path)
	}
	slices.SortFunc(reply.Names, bytes.Compare)
	return wire.OK
}
