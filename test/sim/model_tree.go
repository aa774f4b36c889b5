package sim

import (
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/paddock/paddock/wire"
)

// znode is one version of a node. It is never changed.
type znode struct {
	data      []byte
	acl       wire.ACLList
	stat      wire.Stat
	children  []string
	created   int // children, ever
	container bool
}

// version is a node as a change left it. Its node is nil if that deleted it.
type version struct {
	zxid  int64
	path  string
	node  *znode
	event wire.EventType // 0 if watchers hear nothing
	acl   wire.ACLList   // the node's, or the last that it had
}

func (v version) setsACL() bool { return v.event == 0 }

// after returns the versions that are later than zxid.
func after(versions []version, zxid int64) []version {
	return versions[sort.Search(len(versions), func(i int) bool { return versions[i].zxid > zxid }):]
}

// caller is the sender of a request.
type caller struct {
	session int64
	who     users
}

// at returns a node as of zxid, or nil.
func (m *model) at(p string, zxid int64) *znode {
	for _, v := range slices.Backward(m.versions[p]) {
		if v.zxid <= zxid {
			return v.node
		}
	}
	return nil
}

func (m *model) node(p string) *znode { return m.at(p, m.zxid) }

func (m *model) put(p string, n *znode, event wire.EventType) {
	v := version{zxid: m.zxid, path: p, node: n, event: event}
	if n != nil {
		n.stat.DataLength = int32(len(n.data))
		n.stat.NumChildren = int32(len(n.children))
		v.acl = n.acl
	} else {
		v.acl = m.node(p).acl
	}
	m.versions[p] = append(m.versions[p], v)
	m.journal = append(m.journal, v)
}

// undo takes back all but the first keep changes of the journal.
func (m *model) undo(keep int) {
	for _, v := range m.journal[keep:] {
		m.versions[v.path] = m.versions[v.path][:len(m.versions[v.path])-1]
	}
	m.journal = m.journal[:keep]
}

func childPath(parent, name string) string {
	if parent == "/" {
		return parent + name
	}
	return parent + "/" + name
}

func within(p, root string) bool {
	rest, found := strings.CutPrefix(p, root)
	return found && (root == "/" || rest == "" || rest[0] == '/')
}

// subtree returns the paths at and below p as of zxid, parents first.
func (m *model) subtree(p string, zxid int64) []string {
	paths := []string{p}
	for _, name := range m.at(p, zxid).children {
		paths = append(paths, m.subtree(childPath(p, name), zxid)...)
	}
	return paths
}

// execute carries out a write as a sequential ZooKeeper would.
func (m *model) execute(req *wire.Request, by caller, reply *wire.Reply) {
	reply.Op, reply.Zxid = req.Op, m.zxid
	switch req.Op {
	case wire.OpCreate:
		reply.Err = m.create(req, by, reply)
	case wire.OpMulti:
		m.multi(req, by, reply)
	case wire.OpDelete, wire.OpDeleteTree:
		reply.Err = m.delete(req, by.who, reply)
	default:
		reply.Err = m.change(req, by.who, reply)
	}
	reply.HasStat = reply.Err == wire.OK && req.Flags&wire.FlagStat != 0
}

func (m *model) multi(req *wire.Request, by caller, reply *wire.Reply) {
	before := len(m.journal)
	reply.Results = make([]wire.Reply, len(req.Ops))
	for i := range req.Ops {
		m.execute(&req.Ops[i], by, &reply.Results[i])
		if reply.Results[i].Err != wire.OK {
			reply.Err, reply.Index = reply.Results[i].Err, int32(i)
			m.undo(before)
			return
		}
	}
}

func (m *model) create(req *wire.Request, by caller, reply *wire.Reply) wire.Code {
	p := string(req.Path)
	parent := m.node(path.Dir(p))
	if parent == nil {
		return wire.ErrNoNode
	}
	if !by.who.may(wire.PermCreate, parent.acl) {
		return wire.ErrNoAuth
	}
	if req.Mode.IsSequential() {
		p += fmt.Sprintf("%010d", parent.created)
	}
	switch {
	case m.node(p) != nil:
		return wire.ErrNodeExists
	case parent.stat.EphemeralOwner != 0:
		return wire.ErrNoChildrenForEphemerals
	}
	n := &znode{data: req.Data, acl: req.ACL, container: req.Mode == wire.Container}
	n.stat = wire.Stat{Czxid: m.zxid, Mzxid: m.zxid, Pzxid: m.zxid, Ctime: m.time, Mtime: m.time}
	if req.Mode.IsEphemeral() {
		n.stat.EphemeralOwner = by.session
	}
	m.put(p, n, wire.NodeCreated)
	m.relist(p, true)
	reply.Path, reply.Stat = []byte(p), n.stat
	return wire.OK
}

// relist adds p to its parent's children, or takes it out.
func (m *model) relist(p string, add bool) {
	parent := *m.node(path.Dir(p))
	i, _ := slices.BinarySearch(parent.children, path.Base(p))
	parent.children = slices.Clone(parent.children)
	if add {
		parent.children = slices.Insert(parent.children, i, path.Base(p))
		parent.created++
	} else {
		parent.children = slices.Delete(parent.children, i, i+1)
	}
	parent.stat.Cversion++
	parent.stat.Pzxid = m.zxid
	m.put(path.Dir(p), &parent, wire.NodeChildrenChanged)
}

func (m *model) remove(p string) {
	m.put(p, nil, wire.NodeDeleted)
	m.relist(p, false)
}

func (m *model) mayDelete(p string, who users) bool {
	parent := m.node(path.Dir(p))
	return parent == nil || who.may(wire.PermDelete, parent.acl)
}

// delete removes a childless node or, for deleteTree, a whole subtree.
func (m *model) delete(req *wire.Request, who users, reply *wire.Reply) wire.Code {
	p := string(req.Path)
	switch n := m.node(p); {
	case !m.mayDelete(p, who):
		return wire.ErrNoAuth
	case n == nil:
		return wire.ErrNoNode
	case req.Version != wire.AnyVersion && req.Version != n.stat.Version:
		return wire.ErrBadVersion
	case req.Op == wire.OpDelete && len(n.children) > 0:
		return wire.ErrNotEmpty
	}
	paths := m.subtree(p, m.zxid)
	if slices.ContainsFunc(paths, func(below string) bool { return !m.mayDelete(below, who) }) {
		return wire.ErrNoAuth
	}
	for _, below := range slices.Backward(paths) {
		m.remove(below)
	}
	if req.Op == wire.OpDeleteTree {
		reply.Count = int32(len(paths))
	}
	return wire.OK
}

// change carries out check, setData and setACL.
func (m *model) change(req *wire.Request, who users, reply *wire.Reply) wire.Code {
	p := string(req.Path)
	old := m.node(p)
	if old == nil {
		return wire.ErrNoNode
	}
	n := *old
	actual := n.stat.Version
	needs := wire.PermRead
	switch req.Op {
	case wire.OpSetData:
		needs = wire.PermWrite
	case wire.OpSetACL:
		actual = n.stat.Aversion
		needs = wire.PermAdmin
	}
	switch {
	case !who.may(needs, n.acl):
		return wire.ErrNoAuth
	case req.Version != wire.AnyVersion && req.Version != actual:
		return wire.ErrBadVersion
	case req.Op == wire.OpSetData:
		n.data = req.Data
		n.stat.Version++
		n.stat.Mzxid, n.stat.Mtime = m.zxid, m.time
		m.put(p, &n, wire.NodeDataChanged)
	case req.Op == wire.OpSetACL:
		n.acl = req.ACL
		n.stat.Aversion++
		m.put(p, &n, 0)
	}
	reply.Stat = n.stat
	return wire.OK
}
