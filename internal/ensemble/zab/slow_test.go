package zab

import (
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
)

func TestBytesKeepALeaderWithNoWholeMessage(t *testing.T) {
	c := newTrio(t, member.LevelBase, member.LevelBase, member.LevelBase)
	trickled, silent := c.hosts[1], c.hosts[2]
	for range 30 {
		c.now = c.now.Add(c.config.Timeout / 10)
		trickled.Tick(c.now)
		trickled.Heard(3)
		trickled.Flush()
		silent.Tick(c.now)
		silent.Flush()
	}
	if trickled.Role() != Following || silent.Role() != Looking {
		t.Errorf("the roles are %v with bytes, and %v without", trickled.Role(), silent.Role())
	}
}

func TestPauseIsHeldAgainstNeitherPeersNorTheDisk(t *testing.T) {
	c, _, leader := newPausedFollower(t, backlogLimit)
	leader.slow = true
	leader.proposeEmpty()
	c.settle()
	c.now = c.now.Add(time.Minute)
	for id, h := range c.hosts {
		h.Tick(c.now)
		h.Flush()
		if h.Term() == 0 {
			t.Errorf("node %d has stopped serving", id)
		}
	}
	c.pass(c.config.DiskDeadline)
	if leader.Role() == Leading {
		t.Error("the leader keeps its role on a stalled disk")
	}
}

func TestBulkGoesOnlyToAPeerThatKnowsIt(t *testing.T) {
	c := newTrio(t, member.LevelBase, member.LevelFolders, member.LevelFolders)
	leader := c.hosts[3]
	leader.proposeEmpty()
	leader.Flush()
	appends := map[uint64]Delivery{}
	for _, e := range leader.TakeWork().Sends {
		appends[e.To] = e.Delivery
	}
	if len(appends) != 2 || appends[1] != Prompt || appends[2] != Bulk {
		t.Errorf("the batch goes out as %v", appends)
	}

	follower := c.hosts[2]
	follower.Forward([]byte("writes"))
	follower.ForwardPromptly([]byte("report"))
	if sends := follower.TakeWork().Sends; sends[0].Delivery != Bulk || sends[1].Delivery != Prompt {
		t.Errorf("the follower sends %+v", sends)
	}
}

func TestLostFollowerIsSentNoBulkAfterAGap(t *testing.T) {
	c := newTrio(t, member.LevelFolders, member.LevelFolders, member.LevelFolders)
	leader := c.hosts[3]
	leader.proposeEmpty()
	leader.Flush()
	leader.Step(1, &Message{Kind: KindStatus})
	work := leader.TakeWork()
	if len(work.Forwards) != 1 || !work.Forwards[0].Lost || len(work.Sends) != 1 || work.Sends[0].To != 2 {
		t.Errorf("the work is %+v", work)
	}
}

// newSnapshotting returns a leader that is about to read the first piece of its snapshot for node 2.
func newSnapshotting(t *testing.T) (c *cluster, follower, leader *host) {
	c = newCluster(t, 3)
	leader = c.start(1, 2, zxid(2, 5), zxid(2, 6))
	follower = c.start(2, 1, 0, zxid(1, 0))
	c.link(1, 2)
	c.runUntil(func() bool { return leader.Counters.Snaps > 0 })
	return c, follower, leader
}

func TestSnapshotIsPinnedUntilTheFollowerHasCaughtUp(t *testing.T) {
	c, follower, leader := newSnapshotting(t)
	follower.slow = true
	c.settle()
	if pins := leader.Pins(); !slices.Equal(pins, []int64{zxid(2, 5)}) || leader.HasJoined(2) {
		t.Errorf("during the transfer the pins are %#x", pins)
	}
	follower.slow = false
	c.settle()
	if pins := leader.Pins(); len(pins) > 0 || !leader.HasJoined(2) {
		t.Errorf("after it the pins are %#x", pins)
	}
}

func TestSnapshotPiecesFillHalfTheWindow(t *testing.T) {
	const pieceBytes = 128
	c, _, leader := newSnapshotting(t)
	sent := 0
	for fetches := leader.fetches; len(fetches) > 0 && sent < 100; {
		leader.Fetched(&Fetched{Fetch: fetches[0], Zxid: zxid(2, 5), Piece: make([]byte, pieceBytes)})
		leader.Flush()
		fetches = leader.TakeWork().Fetches
		sent++
	}
	if want := c.config.WindowBytes / 2 / pieceBytes; sent != want {
		t.Errorf("%d pieces went out unacknowledged, want %d", sent, want)
	}
}
