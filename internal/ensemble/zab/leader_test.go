package zab

import (
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
)

// A later leader could still overwrite 1.0, as long as only that zxid is on a quorum.
func TestOlderEpochIsNotCommittedByCounting(t *testing.T) {
	s := newSolo(t)
	s.admit(2, s.supporter(2))
	s.fromFollower(2, Message{Kind: KindAck, Zxid: zxid(1, 0)})
	s.require(s.log.commit == 0, "it commits %#x", s.log.commit)
	s.require(s.Term() == 0 && !s.CanPropose(), "it serves before its epoch has committed")
	s.require(!s.HasJoined(2) && !s.Followers()[0].Synced, "it counts on a follower that lacks its epoch")
}

func TestAckOutOfTurnCommitsNothing(t *testing.T) {
	s := newSolo(t).leading()
	s.fromFollower(2, Message{Kind: KindAck, Zxid: zxid(2, 9)})
	s.proposeEmpty()
	s.rest()
	s.take(2, Message{Kind: KindAck, Zxid: zxid(2, 1), Attempt: 9, Epoch: 2})
	s.take(2, Message{Kind: KindAck, Zxid: zxid(2, 1), Attempt: 1, Epoch: 1})
	s.require(s.log.commit == zxid(2, 0), "it commits %#x", s.log.commit)
	s.fromFollower(2, freshPromise())
	s.require(s.Counters.Diffs == 1, "a repeated promise starts another catch-up")
}

func TestBatchClaimsOnlyWhatIsCommitted(t *testing.T) {
	s := newSolo(t).leading()
	s.proposeEmpty()
	s.proposeEmpty()
	s.rest()
	claimed := s.batches[len(s.batches)-1].Commit()
	s.require(claimed == zxid(2, 0), "a restart would apply up to %#x", claimed)
}

func TestUnfitPeerIsNotInvited(t *testing.T) {
	for name, change := range map[string]func(*Status){
		"too old":           func(s *Status) { s.Known = member.LevelBase },
		"already following": func(s *Status) { s.Role = Following },
	} {
		s := newSolo(t, withFolders).leading()
		s.forgetSent()
		status := s.supporter(3)
		change(&status)
		s.hear(3, status)
		s.require(len(s.sent(KindNewEpoch)) == 0, "it invites a server that is %s", name)
		s.require(status.Role != Following || len(s.sent(KindDismiss)) == 1, "it does not dismiss an unknown follower")
	}
	s := newSolo(t)
	s.hear(4, s.supporter(4))
	s.hear(2, s.supporter(2))
	s.require(len(s.sent(KindNewEpoch)) == 1, "a candidate invites a server that is no voter")
}

func TestOlderCopyIsNotMadeToLookCurrent(t *testing.T) {
	s := newSolo(t, withFolders).leading()
	s.forgetSent()
	older := s.supporter(3)
	older.Folder.Joined--
	s.hear(3, older)
	s.require(s.sent(KindNewEpoch)[0].Zxid == 0, "the copy would note this leader's last zxid")
}

func TestFollowerThatIsGoneCountsNoMore(t *testing.T) {
	for name, change := range map[string]func(*Status){
		"turned away":   func(s *Status) { s.Target = 3 },
		"started again": func(s *Status) { s.Attempt++ },
		"gone deaf":     func(s *Status) { s.HearsYou = false },
		"lost its data": func(s *Status) { s.Trusted = false },
	} {
		s := newSolo(t).leading()
		s.hearChanged(2, change)
		s.require(s.durableAt(2) == 0, "it counts a follower that has %s", name)
		s.wait(2 * s.cfg.Timeout)
		s.require(s.role == Leading == (name == "started again"), "its role is %d with a follower that has %s", s.role, name)
	}
}

func TestPauseIsNoTimeWithoutAQuorum(t *testing.T) {
	s := newSolo(t).leading()
	s.hearChanged(2, func(s *Status) { s.HasTarget = false })
	s.Tick(s.now.Add(time.Minute))
	s.rest()
	s.require(s.role == Leading, "it gives its voter no time to join again")
}

func TestLaterPromiseDeposesTheLeader(t *testing.T) {
	s := newSolo(t).leading()
	later := s.supporter(3)
	later.AcceptedEpoch = 5
	s.forgetSent()
	s.hear(3, later)
	s.require(s.promise.AcceptedEpoch == 6, "it stays in epoch %d, which that server cannot join", s.promise.AcceptedEpoch)
	ended := func(e envelope) bool { return e.to == 2 && e.Status.Role == Looking }
	s.require(slices.ContainsFunc(s.sent(KindStatus), ended), "its follower does not see the old role end")
	s.require(s.durableAt(2) == 0, "it keeps the old epoch's follower")
}

func TestLeaderProposesNothingOnItsWayOut(t *testing.T) {
	for name, act := range map[string]func(solo){
		"resigned": func(s solo) {
			s.proposeEmpty()
			s.Resign(0, false)
		},
		"filled its counter": func(s solo) {
			s.cfg.CounterLimit = 1
			s.proposeEmpty()
		},
		"removed itself": func(s solo) {
			rest := member.Set{Ensemble: 7, Members: s.c.members.Members[1:2]}
			change := MembersTxn(s.Members(), rest, zxid(2, 1))
			s.Propose(change.Append(nil), 1, true)
		},
	} {
		s := newSolo(t).leading()
		act(s)
		s.require(!s.CanPropose(), "it proposes after it has %s", name)
		s.paused = true
		s.rest()
		s.ackAll(2)
		s.require(s.role == Leading, "it has %s, and leaves before it has applied all", name)
		s.paused = false
		s.wait(2 * s.cfg.Timeout)
		s.require(s.role != Leading, "it stays after it has %s", name)
	}
}

func TestHandoverWaitsForTheSuccessor(t *testing.T) {
	s := newSolo(t).leading()
	s.admit(3, s.supporter(3))
	s.Resign(3, true)
	s.rest()
	s.require(s.role == Leading, "it names a successor that is behind")
	s.ackAll(3)
	s.require(s.role == Looking && s.told().Successor == 3, "it does not hand over")
}

func TestLevelWaitsForEveryServerThatCouldNotRead(t *testing.T) {
	for name, meet := range map[string]func(solo){
		"an old member": func(s solo) {
			s.hear(3, Status{Ensemble: 7, HearsYou: true})
		},
		"a member that is cut off": func(s solo) {
			s.hear(3, Status{Ensemble: 7, Extras: Extras{Known: member.LevelFolders}})
		},
		"an old follower that is no member": func(s solo) {
			old := s.supporter(4)
			old.Known = member.LevelBase
			s.admit(4, old)
			s.admit(3, s.supporter(3))
		},
	} {
		s := newSolo(t, knowingFolders).leading()
		meet(s)
		s.require(s.Level() == member.LevelBase, "the level rises with %s", name)
	}
}

func TestSyncCoversEveryProposalAndNeedsATrustedQuorum(t *testing.T) {
	s := newSolo(t).leading()
	empty := s.supporter(3)
	empty.Trusted = false
	s.admit(3, empty)
	s.ackAll(2)
	s.RequestSync(1)
	s.rest()
	s.fromFollower(3, Message{Kind: KindAck, Round: 1})
	s.require(len(s.confirmed) == 0, "an untrusted follower confirms the leader")

	committed := s.log.commit
	s.proposeEmpty() // it may be an expiry, which a lease must not outlast
	s.RequestSync(2)
	s.rest()
	s.fromFollower(2, Message{Kind: KindAck, Zxid: committed, Round: 2})
	s.require(len(s.confirmed) == 1, "with a proposal outstanding, it confirms %+v", s.confirmed)
}

func TestSyncIsAnsweredOnlyToTheAttemptThatAsked(t *testing.T) {
	s := newSolo(t).leading()
	s.admit(3, s.supporter(3))
	s.fromFollower(3, Message{Kind: KindSyncRequest, Ticket: 1})
	s.hearChanged(3, func(s *Status) { s.Attempt++ })
	s.fromFollower(2, Message{Kind: KindAck, Zxid: zxid(2, 0), Round: 1})
	s.require(len(s.sent(KindSyncReply)) == 0, "it answers a later attempt")

	s = newSolo(t)
	s.hear(2, s.supporter(2))
	s.fromFollower(2, Message{Kind: KindSyncRequest, Ticket: 1})
	s.require(len(s.Node.leading.syncs) == 0, "a candidate takes a sync")
}

func TestOnlyAStreamingFollowerCanDiffer(t *testing.T) {
	s := newSolo(t).leading()
	s.hear(3, s.supporter(3))
	s.Differs(3, zxid(2, 0))
	s.require(s.Counters.Contradictions == 0, "an earlier attempt's report halts this one")
}

func TestRemovedLeaderStaysUntilThatIsCommitted(t *testing.T) {
	s := newSolo(t).leading()
	change := MembersTxn(s.Members(), member.Set{Ensemble: 7, Members: s.c.members.Members[1:2]}, zxid(2, 1))
	s.Propose(change.Append(nil), 1, true)
	s.wait(2 * s.cfg.Timeout)
	s.require(s.promise.AcceptedEpoch == 2 && s.role == Leading, "it gives up on a slow follower")
}

func TestLevelDoesNotFallWhileAMemberIsAway(t *testing.T) {
	s := newSolo(t, withFolders)
	s.cfg.Known++
	s.require(s.leading().Level() == member.LevelFolders, "the level is %d", s.Level())
}

func TestUnnamedSuccessorHasTheWholeLog(t *testing.T) {
	s := newSolo(t).leading()
	s.admit(3, s.supporter(3))
	s.Resign(0, false)
	s.rest()
	s.require(s.told().Successor == 2, "it recommends %d", s.told().Successor)
}

func TestInvitationMovesAFolderPastItsCopies(t *testing.T) {
	s := newSolo(t, withFolders).leading()
	s.forgetSent()
	s.hear(3, s.supporter(3))
	s.require(s.sent(KindNewEpoch)[0].Zxid == s.log.last, "an older copy of the folder would look the same")
}

func TestLevelWaitsForAnOldMemberThatIsListedBeforeANewOne(t *testing.T) {
	s := newSolo(t, knowingFolders)
	s.hear(2, Status{Ensemble: 7, HearsYou: true})
	s.admit(3, s.supporter(3))
	s.ackAll(3)
	s.require(s.CanPropose() && s.Level() == member.LevelBase, "the level is %d", s.Level())
}

func TestFollowersSyncIsConfirmedOnlyToThatFollower(t *testing.T) {
	s := newSolo(t).leading()
	s.fromFollower(2, Message{Kind: KindSyncRequest, Ticket: 9})
	s.fromFollower(2, Message{Kind: KindAck, Zxid: zxid(2, 0), Round: 1})
	s.require(len(s.confirmed) == 0, "the leader takes the ticket for its own")
	s.require(len(s.sent(KindSyncReply)) == 1, "the follower is not answered")
}

func TestLeaderThatLosesASilentQuorumDatesThatFromItsLastWord(t *testing.T) {
	s := newSolo(t).leading()
	heardAt := s.now
	for s.role == Leading {
		s.Tick(s.now.Add(s.cfg.Timeout / 4))
		s.rest()
	}
	late := s.OrphanedAt().Sub(heardAt)
	s.require(late >= 0 && late <= s.cfg.Timeout/4, "its clients would stay %v too long", late)
}
