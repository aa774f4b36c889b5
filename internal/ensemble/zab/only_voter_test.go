package zab

import (
	"strings"
	"testing"
	"time"
)

// newOnlyVoter returns a server whose log names only itself, and whose file lists three voters.
func newOnlyVoter(t *testing.T) solo {
	s := newSolo(t, withVoters(1), knowingFolders)
	s.cfg.Listed = newCluster(t, 3).members
	s.cfg.FoundingDelay = 2 * time.Second
	s.promise.Folder = folderOf(1)
	s.folder = folderOf(1)
	return s
}

// grown is the status of a voter that has been through an epoch with others.
func (s solo) grown(epoch uint32) Status {
	status := s.supporter(2)
	status.HasTarget = false
	status.AcceptedEpoch = epoch
	status.Last = zxid(epoch, 0)
	return status
}

func TestOnlyVoterListensForTheListedOnes(t *testing.T) {
	silent := newOnlyVoter(t)
	silent.wait(time.Second)
	silent.require(silent.role == Looking, "it leads before any other could be heard")
	silent.wait(2 * time.Second)
	silent.require(silent.role == Leading, "it waits for good")

	answered := newOnlyVoter(t)
	for id := uint64(2); id <= 3; id++ {
		answered.hear(id, Status{HearsYou: true})
	}
	answered.require(answered.role == Leading, "it waits though all are heard to be empty")
}

func TestOldCopyOfTheOnlyVoterDoesNotLead(t *testing.T) {
	s := newOnlyVoter(t)
	s.hear(2, s.grown(2))
	s.wait(3 * time.Second)
	s.require(s.role == Looking && strings.Contains(s.Obstacle(), "old copy"), "its role is %d: %s", s.role, s.Obstacle())
	s.invited()
}

func TestOnlyVoterThatLeadsHaltsWhenOvertaken(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Status)
		halts  bool
	}{
		"a voter with a later epoch":         {func(*Status) {}, true},
		"a copy that leads a later epoch":    {func(p *Status) { p.Folder, p.Role = folderOf(1), Leading }, true},
		"a copy that leads the same epoch":   {func(p *Status) { p.Role, p.AcceptedEpoch = Leading, 2 }, true},
		"a leader of an earlier epoch":       {func(p *Status) { p.Role, p.AcceptedEpoch = Leading, 1 }, false},
		"a copy that has been standalone":    {func(p *Status) { p.Folder = folderOf(1) }, false},
		"an observer that is ahead":          {func(p *Status) { p.Last = zxid(2, 9) }, false},
		"a server with ZooKeeper's old data": {func(p *Status) { p.Ensemble = 0 }, false},
	} {
		s := newOnlyVoter(t)
		s.wait(3 * time.Second)
		status := s.grown(3)
		c.change(&status)
		s.hear(2, status)
		if s.Halted() != c.halts || s.CanPropose() == c.halts {
			t.Errorf("beside %s, its role is %d: %s", name, s.role, s.Obstacle())
		}
	}
}
