package zab

import "testing"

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
