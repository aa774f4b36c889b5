package txn

import (
	"errors"
	"slices"
	"testing"
)

func TestCheckRefusesWhatCouldNotBeApplied(t *testing.T) {
	write := new(Txn).Append(nil)
	members := (&Txn{Kind: SetMembers}).Append(nil)
	unknownFlag := NewBatch(Header{Count: 1}, write)
	unknownFlag[36] = 2
	for name, b := range map[string]Batch{
		"an unknown kind":        NewBatch(Header{Count: 2}, (&Txn{Kind: kindCount}).Append(slices.Clone(write))),
		"an unknown flag":        unknownFlag,
		"too few transactions":   NewBatch(Header{Count: 2}, write),
		"stray bytes":            NewBatch(Header{Count: 1}, slices.Concat(write, write)),
		"an unmarked membership": NewBatch(Header{Count: 1}, members),
		"a missing membership":   NewBatch(Header{Count: 1, Members: true}, write),
		"two memberships":        NewBatch(Header{Count: 2, Members: true}, slices.Concat(members, members)),
	} {
		if err := b.Check(new(Txn)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s gives %v", name, err)
		}
	}
	if err := NewBatch(Header{Count: 2}, slices.Concat(write, write)).Check(new(Txn)); err != nil {
		t.Errorf("a sound batch gives %v", err)
	}
}
