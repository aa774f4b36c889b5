package zab

import (
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
)

func TestOnlyTheChosenLeaderIsHeard(t *testing.T) {
	s := newSolo(t).following()
	s.hear(3, s.supporter(3))
	s.take(3, Message{Kind: KindAppend, Attempt: s.attempt, Epoch: 2, Body: emptyBatch(zxid(2, 0), zxid(2, 1))})
	s.require(s.log.last == zxid(2, 0), "it logs another server's batch")

	s = newSolo(t)
	s.hear(2, s.rival(Leading))
	earlier := s.attempt
	s.fromLeader(Message{Kind: KindCatchUp})
	s.require(s.attempt == earlier && s.log.last == zxid(1, 0), "it heeds a catch-up before its promise")
	s.hearChanged(2, func(s *Status) { s.HearsYou = false })
	s.fromLeader(Message{Kind: KindNewEpoch})
	s.require(s.promise.AcceptedEpoch == 1, "it promises a server that it no longer picks")
	s.hear(2, s.rival(Leading))
	s.take(2, Message{Kind: KindNewEpoch, Attempt: earlier, Epoch: 2})
	s.require(s.promise.AcceptedEpoch == 1, "it answers the invitation to an earlier attempt")
}

func TestUnfitInvitationGetsNoPromise(t *testing.T) {
	for name, spoil := range map[string]func(solo){
		"it has promised a later epoch": func(s solo) { s.promise.AcceptedEpoch = 3 },
		"it is halted":                  func(s solo) { s.haltReason = "a test" },
		"the leader's level has risen":  func(s solo) { s.peer(2).status.Level = member.LevelFolders },
	} {
		s := newSolo(t)
		s.hear(2, s.rival(Leading))
		spoil(s)
		s.fromLeader(Message{Kind: KindNewEpoch})
		s.require(s.promise.AcceptedEpoch != 2, "it promises though %s", name)
	}
}

func TestPromiseNotesTheLevelAndTheLatestLeader(t *testing.T) {
	s := newSolo(t, withFolders)
	s.hear(2, s.rival(Leading))
	for _, last := range []int64{zxid(2, 5), 0} {
		s.fromLeader(Message{Kind: KindNewEpoch, Zxid: last})
		p := s.promise
		s.require(p.Level == member.LevelFolders && p.Folder.Joined == zxid(2, 5), "it stores %+v", p)
		s.fromLeader(Message{Kind: KindDismiss})
	}
}

func TestPromiseIsAnsweredOnlyOnceAllBeforeItIsDurable(t *testing.T) {
	s := newSolo(t, withFolders)
	s.slow = true
	s.invited().fromLeader(Message{Kind: KindDismiss})
	s.invited()
	s.require(s.told().Folder.ID == 0, "it shows a folder that a crash would lose")
	s.storeOne()
	s.require(len(s.sent(KindAckEpoch)) == 0, "an earlier attempt's write answers this one")
	s.storeOne()
	s.require(len(s.sent(KindAckEpoch)) == 1 && s.Term() == 0, "it does not answer, or serves with no catch-up")
}

func TestFollowerLeavesALeaderThatHasLostTrack(t *testing.T) {
	for name, act := range map[string]func(solo){
		"a dismissal":         func(s solo) { s.following().fromLeader(Message{Kind: KindDismiss}) },
		"a second invitation": func(s solo) { s.following().fromLeader(Message{Kind: KindNewEpoch}) },
		"another epoch's message": func(s solo) {
			s.following().take(2, Message{Kind: KindAppend, Attempt: s.attempt, Epoch: 3})
		},
		"another epoch's status": func(s solo) { s.following().hearChanged(2, func(s *Status) { s.AcceptedEpoch++ }) },
		"a catch-up ahead of the promise": func(s solo) {
			s.slow = true
			s.invited().fromLeader(Message{Kind: KindCatchUp, Zxid: zxid(1, 0)})
		},
	} {
		s := newSolo(t)
		act(s)
		s.require(s.role == Looking, "it stays after %s", name)
	}
}

func TestFollowerLeavesOnAStalledDisk(t *testing.T) {
	s := newSolo(t, withDiskDeadline).following()
	s.slow = true
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(2, 0), zxid(2, 1))})
	s.wait(time.Second)
	s.require(s.role == Looking, "it stays")
}

func TestPauseIsNoLag(t *testing.T) {
	s := newSolo(t, withDiskDeadline).following()
	s.paused = true
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(2, 0), zxid(2, 1)), Commit: zxid(2, 1)})
	s.Tick(s.now.Add(time.Minute))
	s.rest()
	s.require(s.role == Following, "it leaves")
}

func TestDataOutOfTurnIsNotStored(t *testing.T) {
	s := newSolo(t).invited()
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(1, 0), zxid(2, 0))})
	s.fromLeader(Message{Kind: KindSnapshot, Body: []byte{2}})
	s.require(s.log.last == zxid(1, 0) && len(s.incoming) == 0, "it stores data before its catch-up")

	s = newSolo(t).following()
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(2, 1), zxid(2, 2))})
	s.require(s.log.last == zxid(2, 0) && s.role == Looking, "it logs a batch after a gap")
}

func TestFollowerAppliesWhatIsCommittedAndOnItsDisk(t *testing.T) {
	s := newSolo(t).following()
	s.fromLeader(Message{Kind: KindAppend, Commit: zxid(2, 9)})
	s.require(s.log.commit == zxid(2, 0), "its commit point is past its log, at %#x", s.log.commit)
	s.fromLeader(Message{Kind: KindAppend}) // as from a leader whose epoch has yet to commit
	s.require(s.log.commit == zxid(2, 0), "its commit point falls to %#x", s.log.commit)
	s.slow = true
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(2, 0), zxid(2, 1)), Commit: zxid(2, 1)})
	s.require(s.log.applied == zxid(2, 0), "it applies what a crash would take from it")
}

func TestBatchAcrossTheCommitPointHalts(t *testing.T) {
	s := newSolo(t).following()
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(1, 0), zxid(3, 0))})
	s.require(s.Halted(), "it goes on")
}

func TestTruncatedMembershipNoLongerGoverns(t *testing.T) {
	s := newSolo(t, knowingFolders)
	alone := member.Set{Ensemble: 7, Level: member.LevelFolders, Members: s.c.members.Members[:1]}
	s.require(s.appendBatch(membersBatch(zxid(1, 0), zxid(1, 1), alone)) == nil, "the membership is refused")
	s.invited().fromLeader(Message{Kind: KindCatchUp, Zxid: zxid(1, 0), JoinPoint: zxid(2, 0)})
	s.require(s.promise.Level == member.LevelBase, "its folder still needs level %d", s.promise.Level)
	s.LinkDown(2)
	s.rest()
	s.require(s.role == Looking, "it leads alone, with the voters %v", s.Members().Voters())
}

func TestLeaderThatLosesItsLogNoLongerCoversItsEpoch(t *testing.T) {
	for name, lose := range map[string]func(solo){
		"cut":      func(s solo) { s.fromLeader(Message{Kind: KindCatchUp, Zxid: zxid(1, 0)}) },
		"replaced": func(s solo) { s.Installed(zxid(1, 0), s.c.members) },
	} {
		s := newSolo(t)
		s.admit(2, s.supporter(2))
		s.require(s.covers(2), "it does not cover the epoch that it leads")
		s.LinkDown(2)
		s.rest()
		lose(s.invited())
		s.require(!s.covers(2), "it covers epoch 2 with a log that was %s", name)
	}
}

// receiving has the node await a snapshot, of which it has the first byte.
func (s solo) receiving() solo {
	s.fromLeader(Message{Kind: KindCatchUp, Snapshot: true, JoinPoint: zxid(2, 9)})
	s.fromLeader(Message{Kind: KindSnapshot, Body: []byte{2}})
	return s
}

func lastPiece(counter byte) Message {
	return Message{Kind: KindSnapshot, Offset: 1, Body: []byte{counter}, Last: true}
}

func TestInstallIsLastInTheDiskQueueAndMayTakeLong(t *testing.T) {
	s := newSolo(t, withDiskDeadline).invited().receiving()
	s.slow = true
	s.fromLeader(lastPiece(5))
	s.fromLeader(Message{Kind: KindSnapshot, Body: []byte{2}})
	s.wait(time.Second)
	s.require(s.pending == 1, "%d operations are queued", s.pending)
	s.require(s.role == Following, "it takes the install for a stall")
	s.require(!s.told().Willing, "it offers a rank that the install will change")
}

func TestPiecesOfAnEarlierAttemptAreNotAcknowledged(t *testing.T) {
	s := newSolo(t).invited()
	s.slow = true
	s.receiving().fromLeader(lastPiece(5))
	s.fromLeader(Message{Kind: KindDismiss})
	s.slow = false
	s.rest()
	s.require(s.base == zxid(2, 5) && len(s.sent(KindAckSnapshot)) == 0, "it sends %+v", s.sent(KindAckSnapshot))
}

func TestSnapshotThatDoesNotLoadEndsTheAttempt(t *testing.T) {
	s := newSolo(t).invited()
	s.receiving().fromLeader(lastPiece(5))
	s.receiving()
	s.slow = true
	s.fromLeader(lastPiece(6))
	s.storeOne()
	s.require(s.role == Looking, "it goes on as if the second snapshot had loaded too")
}

func TestLevelIsStoredBeforeASnapshot(t *testing.T) {
	s := newSolo(t, knowingFolders).invited()
	s.hearChanged(2, func(s *Status) { s.Level = member.LevelFolders })
	s.require(s.receiving().promise.Level == member.LevelFolders, "it stores %+v", s.promise)
}

func TestLateSeedDistrustsItself(t *testing.T) {
	s := newSolo(t)
	s.log = NewHistory(zxid(1, 0), member.Set{})
	s.require(!s.invited().promise.Trusted, "it stays trusted")
}

func TestDistrustActsAtOnceAndTrustOnceDurable(t *testing.T) {
	s := newSolo(t, withFolders).following()
	old := s.folder
	shown := func() bool { return s.told().Trusted || s.told().Folder == old }
	s.slow = true
	s.fromLeader(Message{Kind: KindTrust})
	s.fromLeader(Message{Kind: KindDistrust})
	s.require(!shown(), "the distrust waits for the disk")
	s.storeOne()
	s.require(!shown(), "an earlier write undoes the distrust")
	s.fromLeader(Message{Kind: KindTrust})
	s.storeOne()
	s.require(!shown(), "it is trusted before that is durable")
	s.storeOne()
	s.require(s.told().Trusted, "it is never trusted again")
}

func TestInvitationNeedsARequestOnItsOwnLink(t *testing.T) {
	s := newSolo(t)
	s.hear(2, s.rival(Leading))
	s.LinkUp(2)
	s.take(2, Message{Kind: KindNewEpoch, Attempt: s.attempt, Epoch: 2})
	s.require(s.promise.AcceptedEpoch == 1, "it promises a server whose status it does not have")
}

func TestWriteOfAnEarlierPromiseDoesNotAnswerANewOne(t *testing.T) {
	s := newSolo(t)
	s.hear(2, s.rival(Leading))
	s.slow = true
	s.savePromise(s.promise)
	s.invited().storeOne()
	s.require(len(s.sent(KindAckEpoch)) == 0, "it promises an epoch that is not on its disk")
}

// A leader may still owe the last process a sync's reply, which names only the server and the attempt.
func TestRestartDoesNotRepeatAnAttempt(t *testing.T) {
	s := newSolo(t)
	s.require(New(s.cfg, s.promise, s.log, s.now).attempt != s.attempt, "both begin at %d", s.attempt)
}

func TestRefusalOfAnEarlierSnapshotEndsNothing(t *testing.T) {
	s := newSolo(t).following()
	s.RefuseSnapshot()
	s.require(s.Term() != 0, "it leaves a leader that sends it no snapshot")
}

func TestRefusedBatchCommitsNothing(t *testing.T) {
	s := newSolo(t).following()
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(2, 0), zxid(2, 1))})
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(2, 0), zxid(2, 2)), Commit: zxid(2, 2)})
	s.require(s.log.commit == zxid(2, 0), "it commits %#x, which that leader's log lacks", s.log.commit)
}

func TestBatchIsNotTakenForAPieceOfASnapshot(t *testing.T) {
	s := newSolo(t).invited()
	s.fromLeader(Message{Kind: KindCatchUp, Snapshot: true})
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(1, 0), zxid(2, 0))})
	s.require(len(s.incoming) == 0, "it stores %x", s.incoming)
}

func TestSnapshotOfALowerLevelDoesNotLowerTheFolders(t *testing.T) {
	s := newSolo(t, withFolders).invited()
	s.hearChanged(2, func(s *Status) { s.Level = member.LevelBase })
	s.require(s.receiving().promise.Level == member.LevelFolders, "an old build would open the log that is still there")
}

func TestSnapshotWithoutRoomEndsTheAttemptForAWhile(t *testing.T) {
	s := newSolo(t).invited()
	s.fromLeader(Message{Kind: KindCatchUp, Snapshot: true})
	s.RefuseSnapshot()
	s.rest()
	s.require(s.role == Looking && !s.hasTarget, "it would acknowledge the piece, or ask again at once")
}

func TestRepeatedBatchIsNoContradiction(t *testing.T) {
	s := newSolo(t).following()
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(1, 0), zxid(2, 0))})
	s.require(s.role == Looking && !s.Halted(), "its role is %d; halted: %v", s.role, s.Halted())
}

func TestFollowerCannotPropose(t *testing.T) {
	s := newSolo(t).following()
	s.require(!s.CanPropose(), "it could write into its leader's epoch")
}

// Clients are sent away by this time, so a later one would let them outstay their sessions.
func TestOrphanedAtIsTheLastContactOfAServerThatServed(t *testing.T) {
	for name, lose := range map[string]func(solo){
		"link":  func(s solo) { s.LinkDown(2) },
		"place": func(s solo) { s.fromLeader(Message{Kind: KindCatchUp, Snapshot: true}) },
	} {
		s := newSolo(t).following()
		s.wait(s.cfg.Timeout)
		lostAt := s.now
		lose(s)
		s.wait(s.cfg.Timeout)
		s.take(2, Message{Kind: KindCatchUp, Snapshot: true, Attempt: s.attempt, Epoch: 2})
		s.look("a test", s.now)
		s.require(s.OrphanedAt().Equal(lostAt), "having lost its %s at %v, it says %v", name, lostAt, s.OrphanedAt())
	}
}
