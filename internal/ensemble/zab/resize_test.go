package zab

import (
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
)

func listingOfVoters(ids ...uint64) Listing {
	l := Listing{Static: true}
	for _, id := range ids {
		l.Set.Members = append(l.Set.Members, member.Member{ID: id, Host: "h"})
	}
	return l
}

// newSoloWithFile returns one of three voters that have stopped growing, whose file has been edited.
func newSoloWithFile(t *testing.T, file Listing, level func(*cluster)) solo {
	s := newSolo(t, level, func(c *cluster) { c.members.Version = 1 })
	s.listing = file
	s.cfg.Listed, s.cfg.Static = file.Set, file.Static
	return s
}

func (s solo) admitWithFile(id uint64, file Listing) {
	s.hear(id, s.supporter(id))
	promise := freshPromise()
	promise.Listing = &file
	s.fromFollower(id, promise)
}

// joinWithFile has a follower join, and lets all that follows from it commit.
func (s solo) joinWithFile(id uint64, file Listing) {
	s.admitWithFile(id, file)
	s.ackAll(id)
	s.ackAll(2)
}

func (s solo) voterCount() int { return len(s.Members().Voters()) }

func TestResizeNeedsAQuorumOfStaticFiles(t *testing.T) {
	pair, withAbsent := listingOfVoters(1, 2), listingOfVoters(1, 3)
	for name, c := range map[string]struct {
		own, other Listing
		level      func(*cluster)
		voters     int
	}{
		"two files agree":             {pair, pair, withFolders, 2},
		"one file is edited":          {pair, listingOfVoters(1, 2, 3), withFolders, 3},
		"the other has reconfig on":   {pair, Listing{Set: pair.Set}, withFolders, 3},
		"the level has yet to rise":   {pair, pair, knowingFolders, 3},
		"the new quorum is not there": {withAbsent, withAbsent, withFolders, 3},
	} {
		s := newSoloWithFile(t, c.own, c.level)
		s.joinWithFile(2, c.other)
		s.require(s.CanPropose() && s.voterCount() == c.voters, "the voters are %v where %s", s.Members().Voters(), name)
	}

	s := newSoloWithFile(t, Listing{Set: pair.Set}, withFolders)
	s.joinWithFile(2, pair)
	s.joinWithFile(3, pair)
	s.require(s.voterCount() == 3, "a leader with reconfig on follows the files")
}

func TestNewcomerVotesOnlyOnceItHasJoinedAndAgrees(t *testing.T) {
	four := listingOfVoters(1, 2, 3, 4)
	s := newSoloWithFile(t, four, withFolders)
	s.joinWithFile(2, four)
	s.joinWithFile(3, four)
	s.require(s.voterCount() == 3, "an absent server is added")

	s.joinWithFile(4, listingOfVoters(1, 2, 4))
	s.require(s.voterCount() == 3, "a server whose file differs is added")

	s.LinkDown(4)
	s.proposeEmpty()
	s.ackAll(2)
	s.admitWithFile(4, four)
	s.fromFollower(4, Message{Kind: KindAck, Zxid: zxid(2, 0)})
	s.require(s.voterCount() == 3, "a server that is still catching up is added")
	s.ackAll(4)
	s.require(s.voterCount() == 4, "it is never added")
}

func TestOwnFileAddsAnObserverOnlyAtTheBaseLevel(t *testing.T) {
	file := listingOfVoters(1, 2, 3, 4)
	file.Set.Members[3].Observer = true
	for members, level := range map[int]func(*cluster){4: knowingFolders, 3: withFolders} {
		s := newSoloWithFile(t, file, level).leading()
		s.require(len(s.Members().Members) == members, "at level %d it has %v", s.Level(), s.Members().Members)
	}
}

// newRenumberedSolo returns server 1 on the data of a standalone server that had no myid.
func newRenumberedSolo(t *testing.T) solo {
	s := newSolo(t)
	s.log.sets[0].set.Members = []member.Member{{ID: 0}}
	return s
}

func TestRenumberedServerLeadsOnlyBesideEmptyOnes(t *testing.T) {
	empty := Status{HearsYou: true}
	for name, third := range map[string]Status{
		"empty":  empty,
		"deaf":   {},
		"a copy": {HearsYou: true, Trusted: true, AcceptedEpoch: 1, Last: zxid(1, 0), Ensemble: 7},
	} {
		s := newRenumberedSolo(t)
		s.hear(2, empty)
		s.hear(3, third)
		s.require(s.role == Leading == (name == "empty"), "its role is %d where the third is %s", s.role, name)
	}

	s := newRenumberedSolo(t)
	s.distrust("a test")
	s.require(!s.Members().IsVoter(1), "a server that has only been sent that data takes itself for its voter")
}

// With reconfig on, files count only until the ensemble has first reached what they list.
func TestStandaloneServerGrowsToItsFileAndThenHeedsItNoMore(t *testing.T) {
	file := Listing{Set: listingOfVoters(1, 2, 3).Set}
	s := newSoloWithFile(t, file, knowingFolders)
	s.log.sets[0].set = member.Set{Ensemble: 7, Members: []member.Member{{ID: 1}}}
	s.rest()
	s.require(s.CanPropose() && s.voterCount() == 1 && !s.Members().Standalone(), "it opens with %+v", s.Members())
	s.joinWithFile(2, file)
	s.require(s.voterCount() == 2 && s.Members().Growing(), "with one newcomer it has %+v", s.Members())
	s.joinWithFile(3, file)
	s.require(s.voterCount() == 3 && !s.Members().Growing(), "with both it has %+v", s.Members())

	s.LinkDown(3)
	s.joinWithFile(3, file)
	s.listing = Listing{Set: listingOfVoters(1, 2).Set}
	s.cfg.Listed = s.listing.Set
	s.hearChanged(3, func(s *Status) { s.Folder.Joined++ })
	s.require(!s.Members().Growing(), "a new record makes it grow again")
}
