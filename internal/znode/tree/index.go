package tree

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// The index maps a parent and a name to a node. It is a linear hash table,
// chained through the nodes: an insert splits at most a few buckets, so growth
// never pauses. Its seed is secret, and affects nothing that can be observed.

// Find returns the node at path, or 0. A malformed path is simply absent.
func (t *Tree) Find(path []byte) Ref {
	if len(path) == 0 || path[0] != '/' {
		return 0
	}
	r := Root
	if len(path) == 1 {
		return r
	}
	for path = path[1:]; r != 0; {
		end := bytes.IndexByte(path, '/')
		if end < 0 {
			return t.Child(r, path)
		}
		r, path = t.Child(r, path[:end]), path[end+1:]
	}
	return 0
}

// Child returns the child of parent that has this name, or 0.
func (t *Tree) Child(parent Ref, name []byte) Ref {
	hash := t.hash(parent, name)
	for r := *t.bucket(hash); r != 0; {
		n := t.node(r)
		if n.hash == hash && n.parent == parent && bytes.Equal(t.arena.Bytes(n.text, int(n.nameLen)), name) {
			return r
		}
		r = n.next
	}
	for _, r := range t.unlinked {
		if n := t.node(r); n.hash == hash && n.parent == parent && bytes.Equal(t.Name(r), name) {
			return r
		}
	}
	return 0
}

// reserve grows the index to a bucket for each node. It splits buckets in groups,
// and first touches their chains so that the cache misses overlap.
func (t *Tree) reserve(nodes int) {
	const groupSize, chainAhead = 32, 4
	for int(t.buckets.Len()) < nodes {
		count := t.buckets.Len()
		if count < groupSize {
			t.splitBucket()
			continue
		}
		var chains [groupSize]Ref
		for i := range chains {
			chains[i] = *t.buckets.At(count - 1<<(bits.Len32(count)-1) + uint32(i))
		}
		for round := 0; round < chainAhead && chains != [groupSize]Ref{}; round++ {
			for i, r := range chains {
				chains[i] = t.node(r).next
			}
		}
		for range groupSize {
			t.splitBucket()
		}
	}
}

func (t *Tree) hash(parent Ref, name []byte) uint32 {
	high, low := bits.Mul64(maphash.Bytes(t.seed, name)^uint64(parent)*0x9e3779b97f4a7c15, t.multiplier)
	return uint32(high ^ low>>32)
}

// bucket drops the top bit of an index that is not yet split off. It does so without
// a branch, which would be mispredicted and keep the cache misses from overlapping.
func (t *Tree) bucket(hash uint32) *Ref {
	count := t.buckets.Len()
	mask := uint32(uint64(1)<<bits.Len32(count) - 1)
	unsplit := (uint64(count) - 1 - uint64(hash&mask)) >> 63
	return t.buckets.At(hash & (mask >> unsplit))
}

func (t *Tree) splitBucket() {
	added := t.buckets.Grow()
	bit := uint32(1) << (bits.Len32(added) - 1)
	from, to := t.buckets.At(added-bit), t.buckets.At(added)
	for *from != 0 {
		r := *from
		n := t.node(r)
		if n.hash&bit != 0 {
			*from = n.next
			n.next = *to
			*to = r
		} else {
			from = &n.next
		}
	}
}

// surplusBuckets returns how many buckets the index could do without. It has
// twice what it needs before any is merged, so that churn does not split them again.
func (t *Tree) surplusBuckets() int {
	const fewBuckets = 4096
	return max(0, int(t.buckets.Len())-2*t.nodeCount-fewBuckets)
}

// mergeBucket undoes splitBucket.
func (t *Tree) mergeBucket() {
	last := t.buckets.At(t.buckets.Len() - 1)
	r := *last
	*last = 0
	t.buckets.Shrink()
	for r != 0 {
		n := t.node(r)
		next := n.next
		t.link(r, n)
		r = next
	}
}

func (t *Tree) index(r Ref, n *node, name []byte) {
	n.hash = t.hash(n.parent, name)
	if t.loading {
		t.indexLater(r)
		return
	}
	t.reserve(t.nodeCount)
	t.link(r, n)
}

func (t *Tree) link(r Ref, n *node) {
	head := t.bucket(n.hash)
	n.next = *head
	*head = r
}

func (t *Tree) unindex(r Ref, n *node) {
	t.linkWaiting()
	t.removals++
	link := t.bucket(n.hash)
	for *link != r {
		link = &t.node(*link).next
	}
	*link = n.next
}
