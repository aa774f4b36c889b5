package recipe

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
)

// cachedTree holds entries by their parent's path and then their own. Every entry but the root has its parent.
type cachedTree map[string]map[string]Entry

func (t cachedTree) get(node string) (Entry, bool) {
	entry, ok := t[parentOf(node)][node]
	return entry, ok
}

func (t cachedTree) has(node string) bool {
	_, ok := t.get(node)
	return ok
}

// hasPlaceFor reports whether node is the root or its parent is there.
func (t cachedTree) hasPlaceFor(root, node string) bool { return node == root || t.has(parentOf(node)) }

// mayGainNodes reports whether a new ACL among one transaction's changes may show nodes that only a listing gives.
func (t cachedTree) mayGainNodes(root string, changes []client.Change) bool {
	// After an earlier change of the transaction has removed or created a node, t is out of date.
	var removes, creates bool
	for _, change := range changes {
		switch change.Type {
		case client.NodeDeleted, client.NodeHidden:
			removes = true
		case client.NodeCreated:
			creates = true
		case client.NodeShown:
			if removes || !t.has(change.Path) && (creates || t.hasPlaceFor(root, change.Path)) {
				return true
			}
		}
	}
	return false
}

func (t cachedTree) apply(root string, changes []client.Change) {
	for _, change := range changes {
		switch {
		case change.Type == client.NodeDeleted || change.Type == client.NodeHidden:
			t.remove(change.Path)
		case t.hasPlaceFor(root, change.Path):
			t.put(change)
		}
	}
}

func (t cachedTree) put(change client.Change) {
	parent := parentOf(change.Path)
	if t[parent] == nil {
		t[parent] = map[string]Entry{}
	}
	// A copy, so that one small entry does not keep a whole reply alive.
	t[parent][change.Path] = Entry{change.Path, bytes.Clone(change.Data), change.Version, change.Mzxid}
}

// remove takes all below node too.
func (t cachedTree) remove(node string) {
	for child := range t[node] {
		t.remove(child)
	}
	parent := parentOf(node)
	delete(t[parent], node)
	if len(t[parent]) == 0 {
		delete(t, parent)
	}
}

func parentOf(node string) string {
	if node == "/" {
		return ""
	}
	return path.Dir(node)
}

func sortedByPath(entries []Entry) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries
}
