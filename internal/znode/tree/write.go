package tree

import (
	"github.com/paddock/paddock/internal/invariants"
	"github.com/paddock/paddock/internal/znode/slab"
	"github.com/paddock/paddock/wire"
)

// Insert adds a child to parent, copying its arguments. If parent already has a
// child of that name, Insert returns it unchanged, with added false.
func (t *Tree) Insert(parent Ref, name, data []byte, acl wire.ACLList, meta *Meta) (r Ref, added bool) {
	if len(name) == 0 {
		panic("tree: a node needs a name")
	}
	last := t.sortsLast(parent, name)
	if !last {
		if existing := t.Child(parent, name); existing != 0 {
			return existing, false
		}
	}
	t.edits.note(parent)
	t.nodeCount++
	r = Ref(t.nodes.Alloc())
	n := t.node(r)
	*n = node{parent: parent}
	n.nameLen, n.dataLen = uint32(len(name)), storedLen(data)
	n.text = t.newText(name, data)
	n.link = t.acls.acquire(acl)
	t.SetMeta(r, meta)
	t.index(r, n, name)
	t.addChild(t.needBranch(t.node(parent)), r, name, last)
	pathLen := t.account(n, 1, len(data))
	t.dataBytes += pathLen + int64(len(data))
	return r, true
}

// Remove deletes a node that has no children.
func (t *Tree) Remove(r Ref) {
	n := t.node(r)
	if n.parent == 0 || n.link&hasBranch != 0 {
		panic("tree: only a leaf below the root can be removed")
	}
	t.edits.note(r)
	t.edits.note(n.parent)
	pathLen := t.account(n, -1, -n.dataBytes())
	t.dataBytes -= pathLen + int64(n.dataBytes())
	parent := t.node(n.parent)
	b := t.branchOf(parent)
	t.removeChild(b, t.Name(r))
	if b.children == 0 {
		t.branches.Free(parent.link &^ hasBranch)
		parent.link = b.acl
	}
	t.unindex(r, n)
	t.arena.Free(n.text)
	t.acls.release(n.link)
	if n.annex != 0 {
		t.annexes.Free(n.annex)
	}
	t.releaseNode(r)
	t.nodeCount--
}

func (t *Tree) releaseNode(r Ref) {
	n := t.node(r)
	*n = node{}
	if invariants.Enabled {
		t.nodes.Poison(uint32(r))
		n.parent = 0  // Unchanged knows a removed node by this
		n.dataLen = 0 // Data would take the poison for nil, and not panic
	}
	t.nodes.Free(uint32(r))
}

// SetData replaces a node's data with a copy of data.
func (t *Tree) SetData(r Ref, data []byte) {
	t.edits.note(r)
	n := t.node(r)
	nameLen := int(n.nameLen)
	growth := len(data) - n.dataBytes()
	if growth == 0 || slab.SameSlot(nameLen+n.dataBytes(), nameLen+len(data)) {
		copy(t.arena.Bytes(n.text, nameLen+len(data))[nameLen:], data)
	} else {
		old := n.text
		n.text = t.newText(t.Name(r), data)
		t.arena.Free(old)
	}
	n.dataLen = storedLen(data)
	if growth != 0 {
		t.account(n, 0, growth)
		t.dataBytes += int64(growth)
	}
}

// SetACL replaces a node's ACL.
func (t *Tree) SetACL(r Ref, acl wire.ACLList) {
	t.edits.note(r)
	id := t.aclID(t.node(r))
	old := *id
	*id = t.acls.acquire(acl)
	t.acls.release(old)
}

func storedLen(data []byte) int32 {
	if data == nil {
		return -1
	}
	return int32(len(data))
}

func (t *Tree) newText(name, data []byte) slab.Handle {
	h := t.arena.Alloc(len(name) + len(data))
	text := t.arena.Bytes(h, len(name)+len(data))
	copy(text[copy(text, name):], data)
	return h
}

func (t *Tree) needBranch(n *node) *branch {
	if b := t.branchOf(n); b != nil {
		return b
	}
	i := t.branches.Alloc()
	b := t.branches.At(i)
	*b = branch{acl: n.link}
	n.link = hasBranch | i
	return b
}

// account adds to the totals of n's ancestors, and measures n's path on the way.
func (t *Tree) account(n *node, nodes, bytes int) (pathLen int64) {
	for n.parent != 0 {
		pathLen += 1 + int64(n.nameLen)
		n = t.node(n.parent)
		b := t.branchOf(n)
		b.descendants += uint32(nodes)
		b.bytes += int64(bytes)
	}
	return pathLen
}
