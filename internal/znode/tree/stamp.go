package tree

// Stamp identifies one version of a node. A reader keeps it in place of what
// it read, and later asks Unchanged whether to read again. The zero value is no stamp.
//
// It has four words, so that the compiler keeps it in registers.
type Stamp struct {
	// The nodes of one multi share their zxids, so a stamp holds only while no other can have taken its Ref.
	layout  uint64
	node    stampedNode
	czxid   int64
	changes int64 // mzxid plus pzxid, neither of which ever falls
}

type stampedNode struct {
	ref      Ref
	aversion int32
}

// Stamp returns the stamp of a node as it is now, or the zero Stamp if r is 0.
func (t *Tree) Stamp(r Ref) Stamp {
	if r == 0 {
		return Stamp{}
	}
	n := t.node(r)
	a := t.annexes.At(n.annex)
	return Stamp{
		layout:  t.layout,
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
	if s.layout != t.layout {
		return false
	}
	r := s.node.ref
	removed := t.node(r).parent == 0 && r != Root
	return !removed && t.Stamp(r) == s
}
