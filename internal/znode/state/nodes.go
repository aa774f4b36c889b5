package state

import (
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Every write to the tree goes through this file, which keeps the digest and
// the derived indexes in step with it.

// track adds a node to the digest and the indexes.
func (s *State) track(r tree.Ref, record *Record) {
	s.digest += record.digest
	switch record.Meta.Lifetime {
	case txn.Ephemeral:
		s.ephemerals.add(record.Meta.Owner, r)
	case txn.Container, txn.TTL:
		s.expirable.Insert(r)
	}
}

// untrack undoes track.
func (s *State) untrack(r tree.Ref, path []byte) {
	var m tree.Meta
	s.Tree.ReadMeta(r, &m)
	s.digest -= keyOf(path).node(&m, s.Tree.Data(r), s.Tree.ACL(r))
	switch m.Lifetime {
	case txn.Ephemeral:
		s.ephemerals.remove(m.Owner, r)
	case txn.Container, txn.TTL:
		s.expirable.Delete(r)
	}
}

// insert adds a node from a sealed record, or returns the one that is there with added false.
func (s *State) insert(parent tree.Ref, name []byte, record *Record) (r tree.Ref, added bool) {
	r, added = s.Tree.Insert(parent, name, record.Data, record.ACL, &record.Meta)
	if added {
		s.track(r, record)
	}
	return r, added
}

// overwrite replaces a node by a sealed record, and keeps its children.
func (s *State) overwrite(r tree.Ref, path []byte, record *Record) {
	s.untrack(r, path)
	s.Tree.SetData(r, record.Data)
	s.Tree.SetACL(r, record.ACL)
	s.Tree.SetMeta(r, &record.Meta)
	s.track(r, record)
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

// setCounter moves pzxid too, as the creates and deletes that it stands for would.
func (s *State) setCounter(r tree.Ref, c *txn.Change, zxid int64) {
	key := keyOf(c.Path)
	m := s.Tree.Meta(r)
	s.digest -= key.meta(&m)
	m.Pzxid = zxid
	m.Counter = c.Version
	s.digest += key.meta(&m)
	s.Tree.SetMeta(r, &m)
}

// touchParent records in the node at path that c creates or deletes its child.
func (s *State) touchParent(parent tree.Ref, path []byte, c *txn.Change, zxid int64) {
	var m tree.Meta
	s.Tree.ReadMeta(parent, &m)
	key := keyOf(path)
	s.digest -= key.meta(&m)
	m.Pzxid = zxid
	if c.Op == wire.OpCreate {
		m.Counter = c.Version
	}
	s.digest += key.meta(&m)
	s.Tree.SetMeta(parent, &m)
}
