package tree

import "github.com/paddock/paddock/internal/znode/txn"

// maxMovedChildren bounds the work of moving a node, since its Ref is part of each child's hash.
const maxMovedChildren = 128

// moveNode moves a node's text, annex, branch and record out of sparse memory. movePages does the rest.
func (t *Tree) moveNode(r Ref) (work int) {
	n := t.node(r)
	work = t.arena.Move(&n.text)
	if t.annexes.IsStray(n.annex) {
		n.annex = t.annexes.Move(n.annex)
		work += visitWork
	}
	if i := n.link &^ hasBranch; n.link&hasBranch != 0 && t.branches.IsStray(i) {
		n.link = hasBranch | t.branches.Move(i)
		work += visitWork
	}
	if t.nodes.IsStray(uint32(r)) && t.canChangeRef(r) {
		work += seekWork * (1 + t.NumChildren(r))
		t.changeRef(r)
	}
	return work
}

// canChangeRef is false for a wide parent, and for ephemeral, container and TTL nodes,
// which the tree's owner lists by Ref.
func (t *Tree) canChangeRef(r Ref) bool {
	isPersistent := t.annexes.At(t.node(r).annex).lifetime == txn.Persistent
	return isPersistent && t.NumChildren(r) <= maxMovedChildren
}

// changeRef moves a node's record to the lowest free place.
func (t *Tree) changeRef(old Ref) {
	t.unindex(old, t.node(old))
	t.relinks++
	r := Ref(t.nodes.Alloc())
	n := t.node(r)
	*n = *t.node(old)
	t.link(r, n)
	t.replaceChild(t.branchOf(t.node(n.parent)), old, r)
	t.releaseNode(old)
	for name, child := range t.Children(r, nil) {
		c := t.node(child)
		t.unindex(child, c)
		t.relinks++
		c.parent = r
		c.hash = t.hash(r, name)
		t.link(child, c)
	}
	t.edits.noteMove()
}

// replaceChild puts r in the place of old, which has the same name.
func (t *Tree) replaceChild(b *branch, old, r Ref) {
	name := t.Name(r)
	p := &b.top
	for height := b.height; ; height-- {
		if p.first == old {
			p.first = r
		}
		if height == 0 {
			break
		}
		pages := itemsOf[page](t, p)
		p = &pages[t.pageFor(pages, name)]
	}
	refs := itemsOf[Ref](t, p)
	refs[t.countUpTo(refs, name)-1] = r
}

// movePages moves the pages on the way to the leaf in which name belongs. It
// returns the first child of the following leaf, or 0 if there is none.
func (t *Tree) movePages(b *branch, name []byte) (following Ref, work int) {
	p := &b.top
	for range b.height {
		work += seekWork + t.arena.Move(&p.items)
		pages := itemsOf[page](t, p)
		i := t.pageFor(pages, name)
		if i+1 < len(pages) {
			following = pages[i+1].first
		}
		p = &pages[i]
	}
	return following, work + t.arena.Move(&p.items)
}
