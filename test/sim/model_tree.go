package sim

import (
	"fmt"
	"path"
	"slices"

	"github.com/paddock/paddock/wire"
)

// znode is one version of a node. It is never changed.
type znode struct {
	data      []byte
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
	if n != nil {
		n.stat.DataLength, n.stat.NumChildren = int32(len(n.data)), int32(len(n.children))
	}
	v := version{m.zxid, p, n, event}
	m.versions[p], m.journal = append(m.versions[p], v), append(m.journal, v)
}

// undo takes back the changes after the first so many.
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

// subtree returns the paths at and below p, parents first.
func (m *model) subtree(p string) []string {
	paths := []string{p}
	for _, name := range m.node(p).children {
		paths = append(paths, m.subtree(childPath(p, name))...)
	}
	return paths
}

// execute carries out a write as a sequential ZooKeeper would.
func (m *model) execute(req *wire.Request, session int64, reply *wire.Reply) {
	reply.Op, reply.Zxid = req.Op, m.zxid
	switch req.Op {
	case wire.OpCreate:
		reply.Err = m.create(req, session, reply)
	case wire.OpMulti:
		m.multi(req, session, reply)
	default:
		reply.Err = m.change(req, reply)
	}
	reply.HasStat = reply.Err == wire.OK && req.Flags&wire.FlagStat != 0
}

func (m *model) multi(req *wire.Request, session int64, reply *wire.Reply) {
	before := len(m.journal)
	reply.Results = make([]wire.Reply, len(req.Ops))
	for i := range req.Ops {
		if m.execute(&req.Ops[i], session, &reply.Results[i]); reply.Results[i].Err != wire.OK {
			reply.Err, reply.Index = reply.Results[i].Err, int32(i)
			m.undo(before)
			return
		}
	}
}

func (m *model) create(req *wire.Request, session int64, reply *wire.Reply) wire.Code {
	p := string(req.Path)
	parent := m.node(path.Dir(p))
	if parent == nil {
		return wire.ErrNoNode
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
	n := &znode{data: req.Data, container: req.Mode == wire.Container}
	n.stat = wire.Stat{Czxid: m.zxid, Mzxid: m.zxid, Pzxid: m.zxid, Ctime: m.time, Mtime: m.time}
	if req.Mode.IsEphemeral() {
		n.stat.EphemeralOwner = session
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
	if parent.children = slices.Clone(parent.children); add {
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

// change carries out the operations that need an existing node of some version.
func (m *model) change(req *wire.Request, reply *wire.Reply) wire.Code {
	p := string(req.Path)
	old := m.node(p)
	if old == nil {
		return wire.ErrNoNode
	}
	n, actual := *old, old.stat.Version
	if req.Op == wire.OpSetACL {
		actual = n.stat.Aversion
	}
	if req.Version != wire.AnyVersion && req.Version != actual {
		return wire.ErrBadVersion
	}
	switch req.Op {
	case wire.OpDelete:
		if len(n.children) > 0 {
			return wire.ErrNotEmpty
		}
		m.remove(p)
	case wire.OpDeleteTree:
		for _, below := range slices.Backward(m.subtree(p)) {
			m.remove(below)
			reply.Count++
		}
	case wire.OpSetData:
		n.data, n.stat.Version, n.stat.Mzxid, n.stat.Mtime = req.Data, actual+1, m.zxid, m.time
		m.put(p, &n, wire.NodeDataChanged)
	case wire.OpSetACL:
		n.stat.Aversion++
		m.put(p, &n, 0)
	}
	reply.Stat = n.stat
	return wire.OK
}

// read answers a read as of zxid.
func (m *model) read(req *wire.Request, zxid int64, reply *wire.Reply) {
	n := m.at(string(req.Path), zxid)
	if reply.Op = req.Op; n == nil {
		reply.Err = wire.ErrNoNode
		return
	}
	reply.HasStat, reply.Stat = req.Flags&wire.FlagStat != 0, n.stat
	switch req.Op {
	case wire.OpGetData:
		reply.Data = n.data
	case wire.OpGetChildren:
		for _, name := range n.children {
			reply.Names = append(reply.Names, []byte(name))
		}
	}
}
