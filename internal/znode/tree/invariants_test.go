package tree

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/invariants"
)

func TestEachInvariantCanFail(t *testing.T) {
	rootBranch := func(tr *Tree) *branch { return tr.branchOf(tr.node(Root)) }
	for want, damage := range map[string]func(*Tree){
		"the count of nodes":         func(tr *Tree) { tr.nodeCount++ },
		"the size of paths and data": func(tr *Tree) { tr.dataBytes++ },
		"the hash index":             func(tr *Tree) { tr.node(tr.Find([]byte("/a/b"))).hash++ },
		"the count of children":      func(tr *Tree) { rootBranch(tr).children++ },
		"the count of descendants":   func(tr *Tree) { rootBranch(tr).descendants++ },
		"the size of the subtree":    func(tr *Tree) { rootBranch(tr).bytes++ },
	} {
		t.Run(want, func(t *testing.T) {
			tr := New()
			defer tr.Close()
			a, _ := tr.Insert(Root, []byte("a"), []byte("12"), nil, &Meta{})
			tr.Insert(a, []byte("b"), []byte("345"), nil, &Meta{})
			tr.CheckInvariants()
			damage(tr)
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want+" is wrong") {
					t.Errorf("the check ended with %s", got)
				}
			}()
			tr.CheckInvariants()
		})
	}
}

func TestRemovedNodeIsPoisoned(t *testing.T) {
	if !invariants.Enabled {
		t.Skip("needs the build tag invariants, or the race detector")
	}
	tr := New()
	defer tr.Close()
	// The first bytes of a freed slot link it to the next, so the name covers them.
	r, _ := tr.Insert(Root, []byte("name"), []byte("data"), nil, &Meta{})
	stale := tr.Data(r)
	tr.Remove(r)
	if string(stale) != "\xdb\xdb\xdb\xdb" {
		t.Errorf("the freed data reads %q", stale)
	}
	defer func() {
		if recover() == nil {
			t.Error("a removed node can still be read")
		}
	}()
	tr.Data(r)
}
