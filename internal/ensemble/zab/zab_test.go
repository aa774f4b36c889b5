package zab

import (
	"reflect"
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

func TestDiff(t *testing.T) {
	c := newCluster(t, 3)
	c.start(1, 1, 0, zxid(1, 0), zxid(1, 1), zxid(1, 2))
	behind := c.start(2, 1, 0, zxid(1, 0))
	c.link(1, 2)
	c.settle()
	if m := c.first(2, KindCatchUp); m == nil || m.Snapshot || m.Zxid != zxid(1, 0) {
		t.Errorf("the catch-up begins with %+v", m)
	}
	behind.expect(zxid(1, 0), zxid(1, 1), zxid(1, 2), zxid(2, 0))
}

func TestTruncAcrossSeveralEpochs(t *testing.T) {
	c := newCluster(t, 3)
	c.start(1, 4, 0, zxid(1, 0), zxid(1, 1), zxid(2, 0), zxid(4, 0))
	// Its own batches lie numerically inside the leader's range.
	stray := c.start(2, 3, 0, zxid(1, 0), zxid(1, 1), zxid(1, 2), zxid(3, 0))
	c.link(1, 2)
	c.settle()
	stray.expect(zxid(1, 0), zxid(1, 1), zxid(2, 0), zxid(4, 0), zxid(5, 0))
}

func TestSnap(t *testing.T) {
	c := newCluster(t, 3)
	c.start(1, 2, zxid(2, 5), zxid(2, 6))
	behind := c.start(2, 1, 0, zxid(1, 0), zxid(1, 1))
	c.link(1, 2)
	c.settle()
	behind.expect(zxid(2, 6), zxid(3, 0))
	if behind.base != zxid(2, 5) {
		t.Errorf("it has the snapshot at %#x", behind.base)
	}
}

func TestLeaderLostAfterEachMessageOfACatchUp(t *testing.T) {
	for messages := 1; ; messages++ {
		c := newCluster(t, 3)
		// Node 2 lacks the committed (1, 1).
		holder, behind := c.start(1, 1, 0, zxid(1, 0), zxid(1, 1)), c.start(2, 1, 0, zxid(1, 0))
		leader := c.start(3, 1, 0, zxid(1, 0), zxid(1, 1), zxid(1, 2))
		c.link(2, 3)
		c.runUntil(func() bool { return len(c.seen) == messages })
		finished := len(c.seen) < messages
		committed := leader.log.commit
		c.kill(3)
		c.link(1, 2)
		c.settle()
		holds := func(zxid int64) bool {
			return slices.ContainsFunc(behind.batches, func(b txn.Batch) bool { return b.Last() == zxid })
		}
		if holder.Term() == 0 || behind.Term() == 0 || !reflect.DeepEqual(holder.batches, behind.batches) || !holds(max(committed, zxid(1, 1))) {
			t.Fatalf("after %d messages, with %#x committed, the logs end at %#x and %#x", messages, committed, holder.log.last, behind.log.last)
		}
		if finished {
			return
		}
	}
}

func TestTwoCandidatesWithOneEpoch(t *testing.T) {
	c := newCluster(t, 3)
	voter := c.start(1, 1, 0, zxid(1, 0))
	second := c.start(2, 1, 0, zxid(1, 0))
	first := c.start(3, 1, 0, zxid(1, 0))
	// The second stands for epoch 2, and stalls before it can ask for promises.
	c.link(1, 2)
	second.slow = true
	c.runUntil(func() bool { return second.role == Discovering })
	c.queue = nil
	voter.LinkDown(2)
	c.link(1, 3)
	// Its link is gone only at the voter's end, and it is kept from noticing.
	delete(c.hosts, 2)
	c.settle()
	if first.role != Leading || first.promise.AcceptedEpoch != 2 || second.promise.AcceptedEpoch != 2 {
		t.Fatalf("the candidates are in epochs %d and %d", first.promise.AcceptedEpoch, second.promise.AcceptedEpoch)
	}

	// The voter promises epoch 2 again, with a rank that is no obstacle.
	second.slow = false
	second.work()
	follower := second.peer(1).follower
	second.Step(1, &Message{Kind: KindAckEpoch, Attempt: follower.attempt, Epoch: 2, Zxid: zxid(1, 0)})
	second.Flush()
	if follower.phase != promised || second.role == Leading {
		t.Error("a promise that was not fresh made a second leader")
	}
}

func TestRepeatedPromiseIsNotFresh(t *testing.T) {
	c := newCluster(t, 3)
	voter, candidate := c.start(1, 1, 0, zxid(1, 0)), c.start(2, 1, 0, zxid(1, 0))
	c.link(1, 2)
	c.runUntil(func() bool { return candidate.role == Discovering })
	voter.promise.AcceptedEpoch = 2 // to a rival
	c.settle()
	if ack := c.first(2, KindAckEpoch); ack == nil || ack.Epoch != 2 || ack.Fresh {
		t.Errorf("the first promise is %+v", ack)
	}
	if voter.Term() == 0 || voter.batches[1].Last() <= zxid(2, 0) {
		t.Errorf("the next epoch opens at %#x", voter.log.last)
	}
}

func established(t *testing.T) (c *cluster, follower, leader *host) {
	c = newCluster(t, 3)
	follower, leader = c.start(1, 1, 0, zxid(1, 0)), c.start(2, 1, 0, zxid(1, 0))
	c.link(1, 2)
	c.settle()
	leader.expect(zxid(1, 0), zxid(2, 0))
	return c, follower, leader
}

func TestNothingCommitsBeforeAQuorumHasItOnDisk(t *testing.T) {
	c, follower, leader := established(t)
	follower.slow = true
	leader.proposeEmpty()
	c.settle()
	if leader.log.commit != zxid(2, 0) {
		t.Errorf("%#x is committed while on one disk", leader.log.commit)
	}
	follower.slow = false
	c.settle()
	follower.expect(zxid(1, 0), zxid(2, 0), zxid(2, 1))
}

func TestSyncWaitsForARoundThatBeganAfterIt(t *testing.T) {
	c, _, leader := established(t)
	for id := range 2 {
		leader.RequestSync(uint64(id))
		leader.work()
		if len(leader.confirmed) != id {
			t.Fatal("the leader answers by itself")
		}
		c.settle()
		if len(leader.confirmed) != id+1 {
			t.Fatal("the leader never answers")
		}
	}
}

func TestSlowFollowerIsSentOnlyItsWindow(t *testing.T) {
	c, _, leader := established(t)
	laggard := c.start(3, 1, 0, zxid(1, 0))
	c.link(2, 3)
	c.settle()
	laggard.slow = true
	for range 200 {
		leader.proposeEmpty()
		c.settle()
	}
	if held := laggard.log.UnappliedBytes(); leader.log.applied != zxid(2, 200) || held > 2*leader.cfg.WindowBytes {
		t.Errorf("the leader has applied %#x, and the laggard holds %d bytes", leader.log.applied, held)
	}
	laggard.slow = false
	c.settle()
	if laggard.log.applied != zxid(2, 200) {
		t.Errorf("the laggard catches up only to %#x", laggard.log.applied)
	}
}

func TestEmptyServerHelpsElectNobody(t *testing.T) {
	c := newCluster(t, 3)
	stale, empty := c.start(1, 1, 0, zxid(1, 0)), c.start(2, 0, 0)
	empty.promise.Trusted, empty.trusted = false, false
	c.link(1, 2)
	c.settle()
	if stale.role != Looking || empty.role != Looking {
		t.Fatal("a server that may have forgotten a write made a quorum")
	}
	c.start(3, 1, 0, zxid(1, 0), zxid(1, 1))
	c.link(1, 3)
	c.link(2, 3)
	c.settle()
	empty.expect(zxid(1, 0), zxid(1, 1), zxid(2, 0), zxid(2, 1))
	if !empty.Trusted() {
		t.Error("it is not trusted after a commit without it")
	}
}

func TestVoterWhoseRemovalIsUncommittedLeadsAgain(t *testing.T) {
	c := newCluster(t, 2)
	remaining, leaving := c.start(1, 1, 0, zxid(1, 0)), c.start(2, 2, 0, zxid(1, 0))
	// It logged its own removal, led once more, and logged that epoch's opening.
	for _, z := range []int64{zxid(1, 1), zxid(2, 0)} {
		change := MembersTxn(c.members, member.Set{Ensemble: 7, Members: c.members.Members[:1]}, z)
		leaving.propose(txn.Header{First: z, Count: 1, Members: true}, change.Append(nil))
	}
	c.link(1, 2)
	c.settle()
	if !remaining.CanPropose() || remaining.Members().IsVoter(2) {
		t.Errorf("the remaining voter has the role %d and the voters %v", remaining.role, remaining.Members().Voters())
	}
}

func TestImportIsNotReplacedOnceItsAdoptionIsCommitted(t *testing.T) {
	imported, opening := zxid(3, 4), zxid(4, 0)
	log := NewHistory(imported, member.Set{})
	if err := log.append(txn.NewBatch(txn.Header{Prev: imported, First: opening, Count: 1}, new(txn.Txn).Append(nil))); err != nil || !log.provisional() {
		t.Fatalf("an import is not provisional: %v", err)
	}
	log.commit = opening
	if log.provisional() {
		t.Error("it is still provisional between the commit and the applying")
	}
}

func TestObstacleBlamesVotersOnlyIfAQuorumIsMissing(t *testing.T) {
	c := newCluster(t, 5)
	first := c.start(1, 1, 0, zxid(1, 0))
	c.start(2, 1, 0, zxid(1, 0))
	c.link(1, 2)
	c.settle()
	if first.Obstacle() != "no quorum: voters [3 4 5] are unreachable or cannot vote" {
		t.Errorf("with two of five: %s", first.Obstacle())
	}
	c.start(3, 1, 0, zxid(1, 0))
	c.link(1, 3)
	c.runUntil(func() bool { return first.reachable(first.peer(3)) })
	if first.Obstacle() != "a quorum is within reach: awaiting a leader" {
		t.Errorf("with three of five: %s", first.Obstacle())
	}
}
