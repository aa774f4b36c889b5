package zab

import (
	"testing"
	"time"
)

const backlogLimit = 500

// newPausedFollower returns three voters, of which 3 leads and 1 has stopped applying.
func newPausedFollower(t *testing.T, limit int) (c *cluster, follower, leader *host) {
	c = newCluster(t, 3)
	c.config.UnappliedBytes = limit
	c.config.DiskDeadline = 5 * time.Second
	follower = c.start(1, 1, 0, zxid(1, 0))
	c.start(2, 1, 0, zxid(1, 0))
	leader = c.start(3, 1, 0, zxid(1, 0))
	c.link(1, 2, 3)
	c.settle()
	follower.expect(zxid(1, 0), zxid(2, 0))
	follower.paused = true
	return c, follower, leader
}

func (c *cluster) proposeOneByOne(leader *host, count int) {
	for range count {
		leader.proposeEmpty()
		c.settle()
	}
}

func TestBackloggedFollowerHoldsBoundedMemory(t *testing.T) {
	for _, limit := range []int{0, backlogLimit} {
		c, follower, leader := newPausedFollower(t, limit)
		c.proposeOneByOne(leader, 200)
		held := follower.log.UnappliedBytes()
		bound := backlogLimit + c.config.WindowBytes + 3*len(leader.batches[2])
		if bounded := held <= bound; bounded != (limit > 0) {
			t.Errorf("with the limit %d the follower holds %d bytes, against a bound of %d", limit, held, bound)
		}
		if leader.log.applied != zxid(2, 200) {
			t.Errorf("the other two have committed only %#x", leader.log.applied)
		}
	}
}

func TestPausedFollowerKeepsItsLeaderAndCatchesUp(t *testing.T) {
	for _, writes := range []int{1, 200} { // within the limit, and beyond it
		c, follower, leader := newPausedFollower(t, backlogLimit)
		term := follower.Term()
		c.proposeOneByOne(leader, writes)
		c.pass(3 * c.config.DiskDeadline)
		follower.paused = false
		c.pass(time.Second)
		if follower.Term() != term || follower.log.applied != leader.log.last {
			t.Errorf("after %d writes its term went from %d to %d, and it has applied %#x", writes, term, follower.Term(), follower.log.applied)
		}
		if backlog := follower.log.backlog(); backlog != 0 {
			t.Errorf("%d bytes are left in the backlog", backlog)
		}
	}
}

func TestBackloggedFollowerAnswersRounds(t *testing.T) {
	c, follower, leader := newPausedFollower(t, backlogLimit)
	c.proposeOneByOne(leader, 200)
	c.kill(2)
	acked := leader.durableAt(1)
	leader.RequestSync(1)
	c.settle()
	if !follower.backlogged() || len(leader.confirmed) != 1 || leader.durableAt(1) != acked {
		t.Errorf("%d syncs are confirmed, and the follower went from %#x to %#x", len(leader.confirmed), acked, leader.durableAt(1))
	}
}

func TestCommitsResumeOnceABackloggedVoterApplies(t *testing.T) {
	c, follower, leader := newPausedFollower(t, backlogLimit)
	term := leader.Term()
	c.kill(2)
	c.proposeOneByOne(leader, 200)
	c.pass(3 * c.config.DiskDeadline)
	if leader.log.commit == leader.log.last {
		t.Fatal("the follower never held the leader back")
	}
	follower.paused = false
	c.settle()
	if leader.Term() != term || follower.log.applied != zxid(2, 200) {
		t.Errorf("the leader's term went from %d to %d, and the follower has applied %#x", term, leader.Term(), follower.log.applied)
	}
}

func TestUncommittedBatchesAreNoBacklog(t *testing.T) {
	c, _, leader := newPausedFollower(t, 1)
	c.kill(2)
	leader.slow = true
	c.proposeOneByOne(leader, 5)
	if acked := leader.durableAt(1); acked != zxid(2, 5) {
		t.Errorf("the follower acknowledges only %#x", acked)
	}
}

func TestLagEndsTheRoleWithoutALimit(t *testing.T) {
	c, follower, leader := newPausedFollower(t, 0)
	c.proposeOneByOne(leader, 1)
	c.pass(2 * c.config.DiskDeadline)
	if follower.Term() != 0 {
		t.Error("a follower that applies nothing still serves")
	}
}
