package tree

// BeginLoad prepares for about this many nodes in all. Until EndLoad, inserts are
// faster on average, but one may take time in proportion to the tree, and a lookup
// of an absent node is slower. For a large load, other goroutines prepare the memory.
func (t *Tree) BeginLoad(nodes int) {
	const manyNodes = 50_000
	if nodes >= manyNodes {
		t.nodes.Expect(nodes)
		t.arena.BeginFill()
	}
	if nodes > int(t.buckets.Len()) {
		t.rebuildIndex(nodes)
	}
	t.loading = true
}

// IsLoading reports whether BeginLoad is in effect.
func (t *Tree) IsLoading() bool { return t.loading }

// BeginFill is BeginLoad for a tree that may grow quickly by an unknown amount.
func (t *Tree) BeginFill() {
	t.arena.BeginFill()
	t.loading = true
}

// EndLoad undoes BeginLoad and BeginFill.
func (t *Tree) EndLoad() {
	t.linkWaiting()
	t.loading = false
	t.nodes.Expect(0)
	t.arena.EndFill()
}

// indexLater links new nodes in groups, so that their cache misses overlap.
func (t *Tree) indexLater(r Ref) {
	const groupSize = 64
	t.unlinked = append(t.unlinked, r)
	switch {
	case t.nodeCount > int(t.buckets.Len()):
		t.rebuildIndex(t.nodeCount + t.nodeCount/2)
	case len(t.unlinked) == groupSize:
		t.linkWaiting()
	}
}

func (t *Tree) linkWaiting() {
	for _, r := range t.unlinked {
		t.link(r, t.node(r))
	}
	t.unlinked = t.unlinked[:0]
}

// rebuildIndex links every node into a larger table. It reads the nodes in the order
// of their memory, which costs far less than following chains to split buckets.
func (t *Tree) rebuildIndex(buckets int) {
	for i := range t.buckets.Len() {
		*t.buckets.At(i) = 0
	}
	for int(t.buckets.Len()) < buckets {
		t.buckets.Grow()
	}
	for r := Root + 1; uint32(r) < t.nodes.Len(); r++ {
		if t.nodes.IsUsed(uint32(r)) {
			t.link(r, t.node(r))
		}
	}
	t.unlinked = t.unlinked[:0]
}
