// Package tree stores znodes compactly. It knows nothing of transactions,
// sessions or watches.
//
// Any number of goroutines may read a Tree while none writes. A Ref names its
// node until the node is removed or [Tree.Compact] moves it, and may then be
// reused. Only persistent nodes move. Names and data alias the tree's memory,
// most of which is outside the Go heap: they are good until the next write or Close.
//
// A node is a 72-byte record, one string for its name and data, and about four
// bytes each in the hash index and in its parent's list of children. The few
// that need one also have an annex or a branch.
package tree

import (
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/paddock/paddock/internal/znode/slab"
	"github.com/paddock/paddock/wire"
)

// Ref names a node. 0 is none.
type Ref uint32

// Root is the node "/".
const Root Ref = 1

type node struct {
	hash    uint32
	next    Ref // in its bucket
	parent  Ref
	nameLen uint32
	text    slab.Handle // the name, then the data
	dataLen int32       // -1 for nil
	// link is a leaf's ACL id, or hasBranch plus the index of a branch.
	link uint32

	czxid, mzxid, ctime, mtime int64
	version                    int32
	annex                      uint32
}

const hasBranch = 1 << 31

func (n *node) dataBytes() int { return int(max(n.dataLen, 0)) }

// branch is what only a node with children needs.
type branch struct {
	top         page
	height      uint32 // of top above the leaves
	acl         uint32
	children    uint32
	descendants uint32
	bytes       int64 // the descendants' data
}

// Tree is a hierarchy of nodes. It must be closed.
type Tree struct {
	nodes    slab.Pool[node]
	branches slab.Pool[branch]
	annexes  slab.Pool[annex]
	buckets  slab.Array[Ref]
	arena    slab.Arena
	acls     aclTable

	seed       maphash.Seed
	multiplier uint64 // random and odd
	loading    bool
	unlinked   []Ref // not yet in a bucket, while loading

	edits edits
	// removals counts the times that a node has left the index.
	removals   uint64
	relinks    uint64 // those of them that compaction caused
	nodeCount  int
	dataBytes  int64
	compaction compaction
}

// New returns a tree that holds only the root, with nil data and an open ACL.
func New() *Tree {
	t := &Tree{seed: maphash.MakeSeed(), multiplier: rand.Uint64() | 1, nodeCount: 1, dataBytes: 1}
	t.edits.count = rand.Uint64() >> 1
	t.edits.noteMove()
	t.nodes.Alloc() // index 0 stands for none
	t.branches.Alloc()
	t.annexes.Alloc()
	t.buckets.Grow()
	*t.nodes.At(t.nodes.Alloc()) = node{text: t.arena.Alloc(0), dataLen: -1}
	return t
}

// Close frees the tree's memory. Any later use but Close panics.
func (t *Tree) Close() {
	t.nodes.Close()
	t.branches.Close()
	t.annexes.Close()
	t.buckets.Close()
	t.arena.Close()
	t.acls = aclTable{} // free it now, since a Lookahead may still point to the Tree
}

func (t *Tree) node(r Ref) *node { return t.nodes.At(uint32(r)) }

// branchOf returns nil for a leaf.
func (t *Tree) branchOf(n *node) *branch {
	if n.link&hasBranch == 0 {
		return nil
	}
	return t.branches.At(n.link &^ hasBranch)
}

func (t *Tree) aclID(n *node) *uint32 {
	if b := t.branchOf(n); b != nil {
		return &b.acl
	}
	return &n.link
}

// Parent returns a node's parent, or 0 for the root.
func (t *Tree) Parent(r Ref) Ref { return t.node(r).parent }

// Name returns the last segment of a node's path.
func (t *Tree) Name(r Ref) []byte {
	n := t.node(r)
	return t.arena.Bytes(n.text, int(n.nameLen))
}

// AppendPath appends a node's full path.
func (t *Tree) AppendPath(b []byte, r Ref) []byte {
	if r == Root {
		return append(b, '/')
	}
	size := 0
	for n := t.node(r); n.parent != 0; n = t.node(n.parent) {
		size += 1 + int(n.nameLen)
	}
	end := len(b) + size
	b = slices.Grow(b, size)[:end]
	for ; r != Root; r = t.Parent(r) {
		name := t.Name(r)
		end -= 1 + len(name)
		b[end] = '/'
		copy(b[end+1:], name)
	}
	return b
}

// Data returns a node's data. Nil and empty differ.
func (t *Tree) Data(r Ref) []byte {
	n := t.node(r)
	if n.dataLen < 0 {
		return nil
	}
	return t.arena.Bytes(n.text, int(n.nameLen)+int(n.dataLen))[n.nameLen:]
}

// DataLen returns the length of a node's data.
func (t *Tree) DataLen(r Ref) int { return t.node(r).dataBytes() }

// ACL returns a node's ACL, nil if it is open. The bytes stay valid for good.
func (t *Tree) ACL(r Ref) wire.ACLList { return t.acls.list(*t.aclID(t.node(r))) }

// NumChildren returns the number of a node's children.
func (t *Tree) NumChildren(r Ref) int {
	if b := t.branchOf(t.node(r)); b != nil {
		return int(b.children)
	}
	return 0
}

// Descendants returns the number of nodes below r, in constant time.
func (t *Tree) Descendants(r Ref) int {
	if b := t.branchOf(t.node(r)); b != nil {
		return int(b.descendants)
	}
	return 0
}

// SubtreeBytes returns the size of the data of r and all below it, in constant time.
func (t *Tree) SubtreeBytes(r Ref) int64 {
	n := t.node(r)
	if b := t.branchOf(n); b != nil {
		return b.bytes + int64(n.dataBytes())
	}
	return int64(n.dataBytes())
}

// Len returns the number of nodes, the root included.
func (t *Tree) Len() int { return t.nodeCount }

// DataBytes returns the total length of all paths and data.
func (t *Tree) DataBytes() int64 { return t.dataBytes }

// ResidentBytes returns the memory that the tree holds, with the gaps that
// deleted nodes have left. It leaves out a bounded amount: the empty pages that
// are kept for reuse, and the gaps in what a small tree has on the Go heap.
func (t *Tree) ResidentBytes() int64 { return t.usedBytes() + t.idleBytes() }

const bucketBytes = int64(unsafe.Sizeof(Ref(0)))

func (t *Tree) usedBytes() int64 {
	records := t.nodes.UsedBytes() + t.branches.UsedBytes() + t.annexes.UsedBytes()
	return records + int64(t.nodeCount)*bucketBytes + t.arena.UsedBytes() + t.acls.bytes
}

func (t *Tree) idleBytes() int64 {
	records := t.nodes.IdleBytes() + t.branches.IdleBytes() + t.annexes.IdleBytes()
	return records + int64(t.surplusBuckets())*bucketBytes + t.arena.IdleBytes()
}
