package tree

import (
	"bytes"
	"math/bits"
	"unsafe"

	"github.com/paddock/paddock/internal/znode/slab"
)

// A node's children form a B+tree in name order. A leaf page is an array of
// Refs and an inner page an array of pages; names are read from the nodes.
// Pages are never merged: each shrinks with its contents, and goes when empty.

const maxPageItems = 128

// page describes an array in the arena, whose room is count rounded up to a
// power of two.
type page struct {
	items slab.Handle
	count uint32
	first Ref // the least child below it
}

type pageItem interface{ Ref | page }

func itemsOf[T pageItem](t *Tree, p *page) []T {
	return slab.View[T](t.arena.Bytes(p.items, int(p.count)*int(unsafe.Sizeof(*new(T)))), int(p.count))
}

func roomFor(count uint32) int {
	if count == 0 {
		return 0
	}
	return 1 << bits.Len32((count-1)|1)
}

// resize sets the number of items in p, keeps those that fit, and returns them.
func resize[T pageItem](t *Tree, p *page, count uint32) []T {
	old := *p
	p.count = count
	if room := roomFor(count); room != roomFor(old.count) {
		if count > 0 {
			p.items = t.arena.Alloc(room * int(unsafe.Sizeof(*new(T))))
			copy(itemsOf[T](t, p), itemsOf[T](t, &old))
		}
		if old.count > 0 {
			t.arena.Free(old.items)
		}
	}
	if count == 0 {
		return nil // p.items is freed, and the arena may have dropped its span
	}
	return itemsOf[T](t, p)
}

// insertItem puts item at position i. last says that it follows all the node's other children.
// If p was full, it returns the page that must follow it, with first not yet set.
func insertItem[T pageItem](t *Tree, p *page, i int, item T, last bool) (right page) {
	if p.count == maxPageItems {
		keep := maxPageItems / 2
		if last {
			keep = maxPageItems // ascending names leave full pages behind
		}
		copy(resize[T](t, &right, uint32(maxPageItems-keep)), itemsOf[T](t, p)[keep:])
		resize[T](t, p, uint32(keep))
		if i >= keep {
			p, i = &right, i-keep
		}
	}
	items := resize[T](t, p, p.count+1)
	copy(items[i+1:], items[i:])
	items[i] = item
	return right
}

func removeItem[T pageItem](t *Tree, p *page, i int) {
	items := itemsOf[T](t, p)
	copy(items[i:], items[i+1:])
	resize[T](t, p, p.count-1)
}

func (t *Tree) noteFirst(p *page, height uint32) {
	switch {
	case p.count == 0:
	case height == 0:
		p.first = itemsOf[Ref](t, p)[0]
	default:
		p.first = itemsOf[page](t, p)[0].first
	}
}

// countUpTo returns how many of refs have a name that is at most name.
func (t *Tree) countUpTo(refs []Ref, name []byte) int {
	low, high := 0, len(refs)
	for low < high {
		if middle := (low + high) / 2; bytes.Compare(t.Name(refs[middle]), name) <= 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// pageFor returns the index of the page in which name belongs.
func (t *Tree) pageFor(pages []page, name []byte) int {
	low, high := 1, len(pages)
	for low < high {
		if middle := (low + high) / 2; bytes.Compare(t.Name(pages[middle].first), name) <= 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low - 1
}

// sortsLast reports whether name follows those of all parent's children.
func (t *Tree) sortsLast(parent Ref, name []byte) bool {
	b := t.branchOf(t.node(parent))
	if b == nil {
		return true
	}
	p := t.lastLeaf(b)
	return bytes.Compare(t.Name(itemsOf[Ref](t, p)[p.count-1]), name) < 0
}

func (t *Tree) lastLeaf(b *branch) *page {
	p := &b.top
	for range b.height {
		p = &itemsOf[page](t, p)[p.count-1]
	}
	return p
}

func (t *Tree) addChild(b *branch, r Ref, name []byte, last bool) {
	b.children++
	if last && b.top.count > 0 {
		// Sequential names and loads mostly land in a page that has room.
		if p := t.lastLeaf(b); int(p.count) < roomFor(p.count) {
			p.count++
			itemsOf[Ref](t, p)[p.count-1] = r
			return
		}
	}
	if right := t.addBelow(&b.top, b.height, r, name, last); right.count > 0 {
		left := b.top
		b.top = page{first: left.first}
		pages := resize[page](t, &b.top, 2)
		pages[0], pages[1] = left, right
		b.height++
	}
}

func (t *Tree) addBelow(p *page, height uint32, r Ref, name []byte, last bool) (right page) {
	i := int(p.count)
	if height == 0 {
		if !last {
			i = t.countUpTo(itemsOf[Ref](t, p), name)
		}
		right = insertItem(t, p, i, r, last)
	} else {
		pages := itemsOf[page](t, p)
		i--
		if !last {
			i = t.pageFor(pages, name)
		}
		if split := t.addBelow(&pages[i], height-1, r, name, last); split.count > 0 {
			right = insertItem(t, p, i+1, split, last)
		}
	}
	if i == 0 {
		t.noteFirst(p, height)
	}
	if right.count > 0 {
		t.noteFirst(&right, height)
	}
	return right
}

func (t *Tree) removeChild(b *branch, name []byte) {
	b.children--
	t.removeBelow(&b.top, b.height, name)
	for b.height > 0 && b.top.count == 1 {
		only := itemsOf[page](t, &b.top)[0]
		t.arena.Free(b.top.items)
		b.top = only
		b.height--
	}
}

func (t *Tree) removeBelow(p *page, height uint32, name []byte) {
	if height == 0 {
		removeItem[Ref](t, p, t.countUpTo(itemsOf[Ref](t, p), name)-1)
	} else {
		pages := itemsOf[page](t, p)
		i := t.pageFor(pages, name)
		t.removeBelow(&pages[i], height-1, name)
		if pages[i].count == 0 {
			removeItem[page](t, p, i)
		}
	}
	t.noteFirst(p, height)
}

// runAfter returns the next few of parent's children whose names follow name,
// or none if there are no more.
func (t *Tree) runAfter(parent Ref, name []byte) []Ref {
	b := t.branchOf(t.node(parent))
	if b == nil {
		return nil
	}
	var next *page
	var nextHeight uint32
	p := &b.top
	for height := b.height; height > 0; height-- {
		pages := itemsOf[page](t, p)
		i := t.pageFor(pages, name)
		p = &pages[i]
		if i+1 < len(pages) {
			next, nextHeight = &pages[i+1], height-1
		}
	}
	refs := itemsOf[Ref](t, p)
	refs = refs[t.countUpTo(refs, name):]
	if len(refs) > 0 || next == nil {
		return refs
	}
	for range nextHeight {
		next = &itemsOf[page](t, next)[0]
	}
	return itemsOf[Ref](t, next)
}
