package zab

import (
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
)

func TestCutInsideAnEpochKeepsTheEarlierEndsAndMakesNothingDurable(t *testing.T) {
	log := newCluster(t, 3).start(1, 1, 0, zxid(1, 0)).log
	opening := emptyBatch(zxid(1, 0), zxid(2, 0))
	if err := log.append(opening); err != nil {
		t.Fatal(err)
	}
	bytes := log.UnappliedBytes()
	if err := log.append(emptyBatch(zxid(2, 0), zxid(2, 1))); err != nil {
		t.Fatal(err)
	}
	log.truncate(zxid(2, 0))
	if ends := log.uncommittedEnds(); !slices.Equal(ends, []int64{zxid(1, 0), zxid(2, 0)}) {
		t.Errorf("the epochs end at %#x", ends)
	}
	if log.Durable() != zxid(1, 0) || log.UnappliedBytes() != bytes {
		t.Errorf("%#x is durable, and %d bytes are unapplied, not %d", log.Durable(), log.UnappliedBytes(), bytes)
	}
}

func TestEpochThatThisLogNeverHadIsNotShared(t *testing.T) {
	log := newCluster(t, 3).start(1, 1, 0, zxid(1, 0), zxid(1, 1)).log
	if shared, ok := log.shared(0, []int64{zxid(1, 0), zxid(5, 3)}, false); !ok || shared != zxid(1, 0) {
		t.Errorf("the logs share %#x, %v", shared, ok)
	}
}

func TestOnlyOtherMembersOrAddressesAreAChangeOfMembers(t *testing.T) {
	for name, change := range map[string]func(*member.Set){
		"level":   func(set *member.Set) { set.Level = member.LevelFolders },
		"address": func(set *member.Set) { set.Members[0].Host = "other" },
		"voters":  func(set *member.Set) { set.Members = set.Members[:2] },
	} {
		s := newSolo(t)
		old := s.Members()
		next := old
		next.Members = slices.Clone(old.Members)
		change(&next)
		version := zxid(1, 1)
		if name == "voters" {
			version = 0 // as while an ensemble grows
		}
		changing := MembersTxn(old, next, version)
		logged, err := member.Decode(changing.Members)
		s.require(err == nil, "%v", err)
		s.log.sets = append(s.log.sets, loggedSet{zxid(1, 1), logged})
		isChange := name != "level"
		s.require(s.log.ChangingMembers() == isChange, "a change of the %s is mistaken", name)
		s.require(len(changing.Changes) > 0 == isChange, "a change of the %s writes %+v", name, changing.Changes)
	}
}
