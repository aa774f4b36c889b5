package zab

import (
	"testing"
	"time"
)

func TestCandidateInDoubtNeedsEveryPromiseNotJustAnInvitation(t *testing.T) {
	s := newSolo(t)
	s.promise.Doubt = 1
	s.hear(3, s.wiped())
	s.admit(2, s.supporter(2))
	s.require(s.role == Discovering && s.peer(3).follower != nil, "with one promise to come, its role is %d", s.role)
	s.fromFollower(3, freshPromise())
	s.require(s.role == Leading && s.promise.Doubt == 0, "its role is %d, with %+v", s.role, s.promise)
}

func TestDoubtOfAnEarlierEpochIsCovered(t *testing.T) {
	s := solo{newCluster(t, 3).start(1, 2, 0, zxid(2, 0))}
	status := s.supporter(2)
	status.Doubt = 1
	s.hear(2, status)
	s.require(s.role == Discovering, "it waits for a voter that can hold nothing that it lacks")
}

// Both arrive in one step, or the candidate would give up before it had heard every voter.
func TestRepeatedPromisesOfEveryVoterElectNobody(t *testing.T) {
	s := newSolo(t)
	s.hear(2, s.supporter(2))
	s.hear(3, s.supporter(3))
	for id := uint64(2); id <= 3; id++ {
		s.Step(id, &Message{Kind: KindAckEpoch, Attempt: 1, Epoch: 2, Zxid: zxid(1, 0)})
	}
	s.rest()
	s.require(s.log.last == zxid(1, 0), "it leads an epoch that may be a rival's")
}

func TestTwoVotersInDoubtListenForAThird(t *testing.T) {
	for name, c := range map[string]struct {
		doubt uint32
		third int64 // its last zxid, or 0 if it is not heard
		waits bool
	}{
		"no doubt":             {0, 0, false},
		"the third is silent":  {1, 0, true},
		"the third is ahead":   {1, zxid(1, 1), true},
		"the third is no help": {1, zxid(1, 0), false},
	} {
		s := newSolo(t, withFolders, withVoters(2))
		s.cfg.FoundingDelay = 2 * time.Second
		s.wait(time.Minute) // the wait must count from the other voter's return
		if c.third != 0 {
			third := s.supporter(3)
			third.Last = c.third
			s.hear(3, third)
		}
		voter := s.supporter(2)
		voter.Doubt = c.doubt
		s.hear(2, voter)
		s.wait(time.Second)
		s.require((s.role == Looking) == c.waits, "%s: its role is %d", name, s.role)
		s.wait(2 * time.Second)
		s.require(s.role == Discovering, "%s: it waits for good", name)
	}
}

func TestPauseDoesNotUseUpTheWaitForAThird(t *testing.T) {
	s := newSolo(t, withFolders, withVoters(2))
	s.cfg.FoundingDelay = 2 * time.Second
	voter := s.supporter(2)
	voter.Doubt = 1
	s.hear(2, voter)
	s.Tick(s.now.Add(time.Minute))
	s.rest()
	s.require(s.role == Looking, "it stands, though the third could not be heard during the pause")
	s.wait(3 * time.Second)
	s.require(s.role == Discovering, "it waits for good")
}
