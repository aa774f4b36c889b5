package tree

import (
	"strconv"
	"testing"
)

func TestStampEndsWithItsNode(t *testing.T) {
	tr, other := New(), New()
	defer tr.Close()
	defer other.Close()
	if tr.Unchanged(Stamp{}) || !tr.Unchanged(tr.Stamp(Root)) {
		t.Error("the zero Stamp should never hold, and a new root's should")
	}
	// An imported node can have zxids of 0, as a freed record does.
	r, _ := tr.Insert(Root, []byte("a"), nil, nil, &Meta{})
	stamp := tr.Stamp(r)
	if !tr.Unchanged(stamp) {
		t.Error("a fresh stamp does not hold")
	}
	other.Insert(Root, []byte("b"), nil, nil, &Meta{})
	if other.Unchanged(stamp) {
		t.Error("a stamp holds in another tree")
	}
	tr.Remove(r)
	if tr.Unchanged(stamp) {
		t.Error("a removed node's stamp holds")
	}
	reused, _ := tr.Insert(Root, []byte("a"), nil, nil, &Meta{Czxid: 1})
	if reused != r || tr.Unchanged(stamp) {
		t.Errorf("the stamp of %d holds for the new node %d, or the Ref was not reused", r, reused)
	}
}

func TestStampOutlastsEditsOfOtherNodes(t *testing.T) {
	tr := New()
	defer tr.Close()
	r, _ := tr.Insert(Root, []byte("a"), nil, nil, &Meta{Czxid: 1})
	stamp := tr.Stamp(r)
	for i := range 2 * len(tr.edits.last) {
		tr.Insert(Root, []byte(strconv.Itoa(i)), nil, nil, &Meta{Czxid: 2})
	}
	if !tr.Unchanged(stamp) {
		t.Error("an edit of another node in its class has ended the stamp")
	}
}
