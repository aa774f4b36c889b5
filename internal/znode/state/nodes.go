package state

import (
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Every write to the tree goes through this file, which keeps the digest and
// the derived indexes in step with it.

// track adds a node to the digest and the indexes.
func (s *State) track(r tree.Ref, path []byte) {
	m := s.Tree.Meta(r)
	s.digest += keyOf(path).node(&m, s.Tree.Data(r), s.Tree.ACL(r))
	switch m.Lifetime {
	case txn.Ephemeral:
		s.ephemerals.add(m.Owner, r)
	case txn.Container, txn.TTL:
		s.expirable.Insert(r)
	}
}

// untrack undoes track.
func (s *State) untrack(r tree.Ref, path []byte) {
	m := s.Tree.Meta(r)
	s.digest -= keyOf(path).node(&m, s.Tree.Data(r), s.Tree.ACL(r))
	switch m.Lifetime {
	case txn.Ephemeral:
		s.ephemerals.remove(m.Owner, r)
	case txn.Container, txn.TTL:
		s.expirable.Delete(r)
	}
}

// insert adds a node, or returns the one that is there with added false.
func (s *State) insert(parent tree.Ref, path, data []byte, acl wire.ACLList, meta tree.Meta) (r tree.Ref, added bool) {
	_, name := wire.SplitPath(path)
	r, added = s.Tree.Insert(parent, name, data, acl, meta)
	if added {
		s.track(r, path)
	}
	return r, added
}

// overwrite replaces all of a node but its children.
func (s *State) overwrite(r tree.Ref, path, data []byte, acl wire.ACLList, meta tree.Meta) {
	s.untrack(r, path)
	s.Tree.SetData(r, data)
	s.Tree.SetACL(r, acl)
	s.Tree.SetMeta(r, &meta)
	s.track(r, path)
}

func (s *State) remove(r tree.Ref, path []byte) {
	s.untrack(r, path)
	s.Tree.Remove(r)
}

func (s *State) setData(r tree.Ref, c *txn.Change, zxid, time int64) {
	var m tree.Meta
	s.Tree.ReadMeta(r, &m)
	key := keyOf(c.Path)
	s.digest -= key.meta(&m) + key.data(s.Tree.Data(r))
	m.Version = c.Version
	m.Mzxid, m.Mtime = zxid, time
	s.digest += key.meta(&m) + key.data(c.Data)
	s.Tree.SetMeta(r, &m)
	s.Tree.SetData(r, c.Data)
}

func (s *State) setACL(r tree.Ref, c *txn.Change) {
	key := keyOf(c.Path)
	m := s.Tree.Meta(r)
	s.digest -= key.meta(&m) + key.acl(s.Tree.ACL(r))
	m.Aversion = c.Version
	s.digest += key.meta(&m) + key.acl(c.ACL)
	s.Tree.SetMeta(r, &m)
	s.Tree.SetACL(r, c.ACL)
}

// touchParent records in a parent the creation or deletion of its child.
func (s *State) touchParent(parent tree.Ref, c *txn.Change, zxid int64) {
	path, _ := wire.SplitPath(c.Path)
	key := keyOf(path)
	m := s.Tree.Meta(parent)
	s.digest -= key.meta(&m)
	m.Pzxid = zxid
	if c.Op == wire.OpCreate {
		m.Counter = c.Version
	}
	s.digest += key.meta(&m)
	s.Tree.SetMeta(parent, &m)
}

func (s *State) findParent(path []byte) tree.Ref {
	parent, _ := wire.SplitPath(path)
	return s.ahead.Parent(s.Tree, parent)
}

func createdMeta(c *txn.Change, zxid, time int64) tree.Meta {
	return tree.Meta{
		Czxid:    zxid,
		Mzxid:    zxid,
		Pzxid:    zxid,
		Ctime:    time,
		Mtime:    time,
		Owner:    c.Owner,
		Lifetime: c.Lifetime,
	}
}
