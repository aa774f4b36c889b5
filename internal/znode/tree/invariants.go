package tree

import "fmt"

// CheckInvariants recomputes the tree's running totals, and panics on a
// difference. It is a read that visits every node, so callers guard it with
// invariants.Enabled.
func (t *Tree) CheckInvariants() {
	var nodes int
	var dataBytes int64
	for path, r := range t.Walk([]byte("/"), nil) {
		nodes++
		dataBytes += int64(len(path) + t.DataLen(r))
		t.checkNode(path, r)
	}
	require(nodes == t.nodeCount, "the count of nodes", []byte("/"))
	require(dataBytes == t.dataBytes, "the size of paths and data", []byte("/"))
}

// checkNode compares a node's totals with its children's, which are checked in their turn.
func (t *Tree) checkNode(path []byte, r Ref) {
	var children, descendants int
	subtreeBytes := int64(t.DataLen(r))
	for name, child := range t.Children(r, nil) {
		require(t.Child(r, name) == child, "the hash index", path)
		children++
		descendants += 1 + t.Descendants(child)
		subtreeBytes += t.SubtreeBytes(child)
	}
	require(children == t.NumChildren(r), "the count of children", path)
	require(descendants == t.Descendants(r), "the count of descendants", path)
	require(subtreeBytes == t.SubtreeBytes(r), "the size of the subtree", path)
}

func require(holds bool, what string, path []byte) {
	if !holds {
		panic(fmt.Sprintf("tree: %s is wrong at %.200q", what, path))
	}
}
