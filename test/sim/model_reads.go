package sim

import (
	"bytes"
	"slices"
	"strings"

	"github.com/paddock/paddock/wire"
)

// read answers a read as of zxid.
func (m *model) read(req *wire.Request, by caller, zxid int64, reply *wire.Reply) {
	reply.Op = req.Op
	switch req.Op {
	case wire.OpAddWatch:
	case wire.OpMultiRead:
		reply.Results = make([]wire.Reply, len(req.Ops))
		for i := range req.Ops {
			m.read(&req.Ops[i], by, zxid, &reply.Results[i])
		}
	case wire.OpGetEphemerals:
		for _, p := range m.subtree("/", zxid) {
			if m.at(p, zxid).stat.EphemeralOwner == by.session && strings.HasPrefix(p, string(req.Path)) {
				reply.Names = append(reply.Names, []byte(p))
			}
		}
		slices.SortFunc(reply.Names, bytes.Compare)
	default:
		reply.Err = m.readNode(req, by.who, zxid, reply)
	}
}

func (m *model) readNode(req *wire.Request, who users, zxid int64, reply *wire.Reply) wire.Code {
	needs := wire.PermRead
	if req.Op == wire.OpGetACL {
		needs |= wire.PermAdmin
	}
	n := m.at(string(req.Path), zxid)
	switch {
	case n == nil:
		return wire.ErrNoNode
	case !who.may(needs, n.acl):
		return wire.ErrNoAuth
	}
	reply.HasStat, reply.Stat = req.Flags&wire.FlagStat != 0, n.stat
	switch req.Op {
	case wire.OpGetData:
		reply.Data = n.data
	case wire.OpGetChildren:
		for _, name := range n.children {
			reply.Names = append(reply.Names, []byte(name))
		}
	case wire.OpGetACL:
		reply.ACL = n.acl
		if !who.may(wire.PermAdmin, n.acl) {
			reply.ACL = redacted(n.acl)
		}
	case wire.OpCountDescendants:
		reply.Count = int32(len(m.subtree(string(req.Path), zxid)) - 1)
	}
	return wire.OK
}
