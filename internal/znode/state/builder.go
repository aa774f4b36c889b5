package state

import (
	"bytes"
	"fmt"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Builder makes a State from a fuzzy snapshot: whole records first, then the
// changes made while they were copied. It copies its arguments, and no input
// makes it panic.
type Builder struct {
	s          *State
	parentPath []byte
	parent     tree.Ref
}

// NewBuilder starts from the reserved nodes. The caller must call Close.
func NewBuilder() *Builder { return &Builder{s: New()} }

// Close frees what was built, unless Finish has handed it over.
func (b *Builder) Close() {
	if b.s != nil {
		b.s.Close()
		b.s = nil
	}
}

// State returns what is built so far, to be read only.
func (b *Builder) State() *State { return b.s }

// Reserve prepares for about this many nodes.
func (b *Builder) Reserve(nodes int) { b.s.Tree.BeginLoad(nodes) }

// PutNode adds a node below an existing parent, or overwrites all of a node but
// its children.
func (b *Builder) PutNode(path, data []byte, acl wire.ACLList, meta tree.Meta) error {
	record := Record{Data: data, ACL: acl, Meta: meta}
	if err := record.Check(path); err != nil {
		return err
	}
	return b.PutRecord(path, &record)
}

// PutRecord is PutNode for a record that has passed its Check with this path.
func (b *Builder) PutRecord(path []byte, record *Record) error {
	if len(path) == 1 {
		b.s.overwrite(tree.Root, path, record)
		return nil
	}
	parentPath, name := wire.SplitPath(path)
	parent := b.findParent(parentPath)
	if parent == 0 {
		return fmt.Errorf("node %.200q has no parent", path)
	}
	r, added := b.s.insert(parent, name, record)
	if !added {
		b.s.overwrite(r, path, record)
	}
	return nil
}

// findParent remembers the last parent, since siblings arrive together.
func (b *Builder) findParent(path []byte) tree.Ref {
	if b.parent == 0 || !bytes.Equal(path, b.parentPath) {
		b.parent = b.s.ahead.Parent(b.s.Tree, path)
		b.parentPath = append(b.parentPath[:0], path...)
	}
	return b.parent
}

// removeNode removes a node and all below it, and leaves its parent's Meta
// alone. It does nothing if the node is missing or reserved.
func (b *Builder) removeNode(path []byte) {
	t := b.s.Tree
	top := t.Find(path)
	if top == 0 || IsReserved(path) {
		return
	}
	b.parent = 0
	path = path[:len(path):len(path)] // appending must not write to the caller's array
	for r := top; ; {
		if t.NumChildren(r) > 0 {
			for name, child := range t.Children(r, nil) {
				r = child
				path = append(path, '/')
				path = append(path, name...)
				break
			}
			continue
		}
		parent := t.Parent(r)
		b.s.remove(r, path)
		if r == top {
			return
		}
		r = parent
		path, _ = wire.SplitPath(path)
	}
}

// Replay assigns the result of one change to nodes that may be older or newer
// than it. A create resets a node that exists and a delete drops any children.
// Both update the parent whatever the child's state. A change to a missing
// node, or below one, is skipped: a later change deletes or creates that node.
func (b *Builder) Replay(c *txn.Change, zxid, time int64) {
	s := b.s
	switch c.Op {
	case wire.OpSetData:
		if r := s.Tree.Find(c.Path); r != 0 {
			s.setData(r, c, zxid, time)
		}
	case wire.OpSetACL:
		if r := s.Tree.Find(c.Path); r != 0 {
			s.setACL(r, c)
		}
	case wire.OpRaiseCounter:
		if r := s.Tree.Find(c.Path); r != 0 {
			s.setCounter(r, c, zxid)
		}
	case wire.OpCreate:
		if IsReserved(c.Path) {
			return
		}
		var record Record
		record.setCreated(c, zxid, time)
		if record.Check(c.Path) != nil {
			return
		}
		if err := b.PutRecord(c.Path, &record); err == nil {
			s.touchParent(b.parent, b.parentPath, c, zxid)
		}
	case wire.OpDelete:
		if !wire.ValidPath(c.Path) || IsReserved(c.Path) {
			return
		}
		parentPath, _ := wire.SplitPath(c.Path)
		if parent := b.findParent(parentPath); parent != 0 {
			b.removeNode(c.Path)
			s.touchParent(parent, parentPath, c, zxid)
		}
	}
}

// PutSession adds a session in generation 1, replacing any with that id. The
// caller may set the result's fields other than ID and Secret.
func (b *Builder) PutSession(id int64, timeout int32, secret txn.Secret) *Session {
	b.RemoveSession(id)
	return b.s.addSession(id, timeout, secret)
}

// PutResult adds to a session's kept results, which come by rising id.
func (b *Builder) PutResult(session *Session, id int64, body []byte) {
	q := &session.results
	b.s.results.remove(q)
	q.makeRoom(0, id, maxResultBytes, false)
	q.push(id, append(q.bodies, body...))
	b.s.results.add(q)
}

// RemoveSession removes a session, if it is there, and leaves its nodes.
func (b *Builder) RemoveSession(id int64) {
	if session := b.s.sessions[id]; session != nil {
		b.s.removeSession(session)
	}
}

// SetMembers sets the membership.
func (b *Builder) SetMembers(members member.Set) { b.s.Members = members }

// Finish returns the state, labelled with zxid. It fails if an ephemeral node
// has children or no live owner.
func (b *Builder) Finish(zxid int64) (*State, error) {
	s := b.s
	for _, owner := range s.EphemeralOwners() {
		for r := range s.EphemeralsAfter(owner, 0) {
			if s.sessions[owner] == nil {
				path := s.Tree.AppendPath(nil, r)
				return nil, fmt.Errorf("ephemeral node %.200q belongs to the unknown session %#x", path, uint64(owner))
			}
			if s.Tree.NumChildren(r) > 0 {
				return nil, fmt.Errorf("ephemeral node %.200q has children", s.Tree.AppendPath(nil, r))
			}
		}
	}
	s.Tree.EndLoad()
	s.Zxid = zxid
	b.s = nil
	return s, nil
}
