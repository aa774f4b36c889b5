package tree

// Stamp identifies one version of a node. A reader keeps it in place of what
// it read, and later asks Unchanged whether to read again. The zero value is no stamp.
//
// It has four words, so that the compiler keeps it in registers.
type Stamp struct {
	edits   uint64 // the tree's count when it was taken
	node    stampedNode
	czxid   int64
	changes int64 // mzxid plus pzxid, neither of which ever falls
}

type stampedNode struct {
	ref      Ref
	aversion int32
}

// edits remembers roughly which nodes have changed, in a table that stays in
// the processor's cache. So most stamps are checked without loading their node.
type edits struct {
	count    uint64       // starts at random, so that another tree's stamps are out of range
	lastMove uint64       // the count when a node last got another Ref
	last     [2048]uint64 // the count at the last edit of any node in each class of Refs
}

func (e *edits) lastOf(r Ref) *uint64 { return &e.last[int(r)%len(e.last)] }

func (e *edits) note(r Ref) {
	e.count++
	*e.lastOf(r) = e.count
}

func (e *edits) noteMove() {
	e.count++
	e.lastMove = e.count
}

// Stamp returns the stamp of a node as it is now, or the zero Stamp if r is 0.
func (t *Tree) Stamp(r Ref) Stamp {
	if r == 0 {
		return Stamp{}
	}
	n := t.node(r)
	a := t.annexes.At(n.annex)
	return Stamp{
		edits:   t.edits.count,
		node:    stampedNode{r, a.aversion},
		czxid:   n.czxid,
		changes: n.mzxid + n.czxid + a.pzxidOffset,
	}
}

// Unchanged reports whether the stamped node still exists with the same data,
// ACL, children and Meta. It is false for the zero Stamp, for another tree's,
// and once Compact has moved any node.
//
// It relies on ZooKeeper's rules: a new node has a new czxid, new data a new
// mzxid, a change of children a new pzxid, and a new ACL a new aversion. So a
// stamp must be taken between transactions.
func (t *Tree) Unchanged(s Stamp) bool {
	// After a move, the Ref may name another node of the same multi, which has the same zxids.
	if s.edits < t.edits.lastMove || s.edits > t.edits.count {
		return false
	}
	r := s.node.ref
	if *t.edits.lastOf(r) <= s.edits {
		return true
	}
	s.edits = t.edits.count
	removed := t.node(r).parent == 0 && r != Root
	return !removed && t.Stamp(r) == s
}
