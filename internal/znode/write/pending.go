package write

import (
	"bytes"
	"hash/maphash"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// node is what planning needs to know of a znode.
type node struct {
	hash                uint64 // of its path, whether or not it exists
	acl                 wire.ACLList
	czxid, mtime, owner int64
	version, aversion   int32
	counter, children   int32
	dataLen             int32
	lifetime            txn.Lifetime
	exists              bool
}

// pending is the tree as it will be once every proposed transaction is applied.
//
// Changes go into the young layer. Once all of the old layer is applied, it is
// emptied and the two swap, so nothing is ever deleted one by one. A multi
// writes to a third layer, which is merged or thrown away.
type pending struct {
	tree               *tree.Tree
	ahead              tree.Lookahead
	seed               maphash.Seed
	staged, young, old layer
	staging            bool
}

// layer is a hash table from paths to nodes that empties in time proportional to its use.
type layer struct {
	slots   []int32 // an index in entries, plus one
	entries []layerEntry
	paths   []byte
	last    int64 // the newest zxid that wrote to it
}

type layerEntry struct {
	start, end int
	slot       int
	node       node
}

func newPending(t *tree.Tree) pending { return pending{tree: t, seed: maphash.MakeSeed()} }

func (p *pending) get(path []byte) (n node) {
	p.read(path, &n)
	return n
}

// read is get without a copy. n must be zero.
func (p *pending) read(path []byte, n *node) {
	hash := maphash.Bytes(p.seed, path)
	for _, l := range [...]*layer{&p.staged, &p.young, &p.old} {
		if len(l.entries) > 0 {
			if i := l.slots[l.find(hash, path)]; i != 0 {
				*n = l.entries[i-1].node
				return
			}
		}
	}
	n.hash = hash
	ref := p.ahead.Find(p.tree, path)
	if ref == 0 {
		return
	}
	var m tree.Meta
	p.tree.ReadMeta(ref, &m)
	n.exists = true
	n.acl = p.tree.ACL(ref)
	n.czxid, n.mtime = m.Czxid, m.Mtime
	n.lifetime, n.owner = m.Lifetime, m.Owner
	n.version, n.aversion = m.Version, m.Aversion
	n.counter = m.Counter
	n.children = int32(p.tree.NumChildren(ref))
	n.dataLen = int32(p.tree.DataLen(ref))
}

// put takes a node that get has returned for this path, with the caller's changes.
func (p *pending) put(path []byte, n *node) {
	if p.staging {
		p.staged.put(path, n)
	} else {
		p.young.put(path, n)
	}
}

func (p *pending) stage() { p.staging = true }

func (p *pending) unstage(keep bool) {
	if keep {
		for i := range p.staged.entries {
			e := &p.staged.entries[i]
			p.young.put(p.staged.path(e), &e.node)
		}
	}
	p.staged.clear()
	p.staging = false
}

// proposed notes that everything put so far is in transactions up to zxid.
func (p *pending) proposed(zxid int64) { p.young.last = zxid }

func (p *pending) forgetApplied(applied int64) {
	for range 2 {
		if p.old.last <= applied {
			p.old.clear()
			p.old, p.young = p.young, p.old
		}
	}
}

func (p *pending) len() int { return len(p.young.entries) + len(p.old.entries) }

// pathsWithin returns the changed paths at or below root, some perhaps twice or deleted.
func (p *pending) pathsWithin(root []byte) (paths [][]byte) {
	for _, l := range [...]*layer{&p.young, &p.old} {
		for i := range l.entries {
			if path := l.path(&l.entries[i]); wire.IsWithin(path, root) {
				paths = append(paths, bytes.Clone(path))
			}
		}
	}
	return paths
}

func (l *layer) path(e *layerEntry) []byte { return l.paths[e.start:e.end] }

// find returns the slot that holds path, or the empty one where it belongs.
func (l *layer) find(hash uint64, path []byte) int {
	mask := len(l.slots) - 1
	for slot := int(hash) & mask; ; slot = (slot + 1) & mask {
		i := l.slots[slot]
		if i == 0 {
			return slot
		}
		if e := &l.entries[i-1]; e.node.hash == hash && bytes.Equal(l.path(e), path) {
			return slot
		}
	}
}

func (l *layer) put(path []byte, n *node) {
	if 4*len(l.entries) >= len(l.slots) {
		l.grow()
	}
	slot := l.find(n.hash, path)
	if i := l.slots[slot]; i != 0 {
		l.entries[i-1].node = *n
		return
	}
	l.entries = append(l.entries, layerEntry{})
	e := &l.entries[len(l.entries)-1]
	e.start = len(l.paths)
	l.paths = append(l.paths, path...)
	e.end = len(l.paths)
	e.slot = slot
	e.node = *n
	l.slots[slot] = int32(len(l.entries))
}

func (l *layer) grow() {
	l.slots = make([]int32, max(16, 2*len(l.slots)))
	for i := range l.entries {
		e := &l.entries[i]
		e.slot = l.find(e.node.hash, l.path(e))
		l.slots[e.slot] = int32(i + 1)
	}
}

func (l *layer) clear() {
	const keepSlots = 1 << 16
	if len(l.slots) > keepSlots || cap(l.paths) > 16*keepSlots {
		*l = layer{}
	}
	for i := range l.entries {
		l.slots[l.entries[i].slot] = 0
	}
	*l = layer{slots: l.slots, entries: l.entries[:0], paths: l.paths[:0]}
}
