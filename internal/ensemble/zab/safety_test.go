package zab

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

// newTrio returns three linked voters whose builds know these levels. The third leads.
func newTrio(t *testing.T, known ...member.Level) *cluster {
	c := newCluster(t, 3)
	for i, level := range known {
		c.config.Known = level
		c.start(uint64(i+1), 1, 0, zxid(1, 0))
	}
	c.link(1, 2, 3)
	c.settle()
	if c.hosts[3].role != Leading {
		t.Fatal("the third node does not lead")
	}
	return c
}

// reboot starts a node again with its log, a promise and a build.
func (c *cluster) reboot(h *host, p Promise, known member.Level) *host {
	c.kill(h.id)
	c.config.Known = known
	next := c.start(h.id, 0, h.base)
	for _, b := range h.batches {
		if err := next.log.Recover(b, func(txn.Batch) error { return nil }); err != nil {
			c.t.Fatal(err)
		}
	}
	next.batches = slices.Clone(h.batches)
	next.Node = New(next.cfg, p, next.log, c.now)
	return next
}

func TestLevelRisesOnlyOnceEveryMemberKnowsIt(t *testing.T) {
	c := newTrio(t, member.LevelBase, member.LevelFolders, member.LevelFolders)
	old, leader := c.hosts[1], c.hosts[3]
	c.kill(1)
	c.settle()
	if leader.Level() != member.LevelBase || leader.promise.Level != member.LevelBase {
		t.Fatal("the level has risen without the old member")
	}
	c.reboot(old, old.promise, member.LevelFolders)
	c.link(1, 3)
	c.settle()
	for id, h := range c.hosts {
		recorded, _ := leader.Members().FolderOf(id)
		if h.Level() != member.LevelFolders || h.promise.Level != member.LevelFolders || recorded != h.folder {
			t.Errorf("node %d is at level %d with %+v, and on record as %+v", id, h.Level(), h.promise, recorded)
		}
	}
}

func TestServerThatIsTooOldRefusesToJoin(t *testing.T) {
	c := newTrio(t, member.LevelFolders, member.LevelFolders, member.LevelFolders)
	c.kill(1)
	c.config.Known = member.LevelBase
	old := c.start(1, 1, 0, zxid(1, 0))
	c.link(1, 3)
	c.settle()
	if old.role != Looking || len(old.batches) != 1 || !strings.Contains(old.Obstacle(), "knows only level 0: upgrade") {
		t.Errorf("it has %d batches, and says %q", len(old.batches), old.Obstacle())
	}
}

func TestBatchThatCannotBeReadIsNotAcknowledged(t *testing.T) {
	unknown := txn.Txn{Kind: 200}
	c, follower, leader := established(t)
	leader.Propose(unknown.Append(nil), 1, false)
	c.settle()
	if follower.log.last != zxid(2, 0) || leader.log.commit != zxid(2, 0) {
		t.Errorf("the follower has logged %#x, and the leader has committed %#x", follower.log.last, leader.log.commit)
	}
	before := follower.Counters.Elections
	c.pass(3 * c.config.Timeout)
	if tries := follower.Counters.Elections - before; tries > 6 {
		t.Errorf("it has tried %d times in three timeouts", tries)
	}
}

func TestVoterInDoubtElectsTheLeaderThatItFollowed(t *testing.T) {
	c, follower, leader := established(t)
	torn := follower.promise
	torn.Doubt = torn.AcceptedEpoch
	follower = c.reboot(follower, torn, member.LevelBase)
	c.pass(2 * c.config.Timeout)
	if leader.role != Looking {
		t.Fatal("the leader outlasts its quorum")
	}
	c.link(1, 2)
	c.settle()
	follower.expect(zxid(1, 0), zxid(2, 0), zxid(3, 0))
	if follower.promise.Doubt != 0 {
		t.Error("it is still in doubt after catching up")
	}
}

func TestVotersInDoubtWaitForTheLastEvenIfItIsEmpty(t *testing.T) {
	c := newCluster(t, 3)
	first, second := c.start(1, 1, 0, zxid(1, 0)), c.start(2, 1, 0, zxid(1, 0))
	first.promise.Doubt = 1
	second.promise.Doubt = 1
	c.link(1, 2)
	c.settle()
	if !strings.Contains(second.Obstacle(), "which voters [3] may hold") {
		t.Fatalf("the second says %q", second.Obstacle())
	}
	c.reboot(c.start(3, 0, 0), Promise{}, member.LevelBase)
	c.link(1, 3)
	c.link(2, 3)
	c.settle()
	if first.Term() == 0 {
		t.Errorf("with every voter there, the first says %q", first.Obstacle())
	}
}

func TestOldWordOfAnUntrustedVoterDoesNotEndADoubt(t *testing.T) {
	c := newCluster(t, 3)
	behind, damaged := c.start(1, 1, 0, zxid(1, 0)), c.start(2, 1, 0, zxid(1, 0))
	damaged.promise.Doubt = 1
	c.reboot(c.start(3, 0, 0), Promise{}, member.LevelBase)
	c.link(1, 3)
	c.settle()
	// Unheard by the first, the third gains trust and commits a write with the second.
	delete(c.hosts, 3)
	c.link(1, 2)
	c.settle()
	if behind.role == Leading || damaged.role == Leading {
		t.Error("a leader is elected without the only voter that may hold the write")
	}
}

func TestDisplacedFolderAcknowledgesNothingUntilItIsRecordedAgain(t *testing.T) {
	for name, change := range map[string]func(*member.Folder){
		"another":    func(f *member.Folder) { f.ID++ },
		"older copy": func(f *member.Folder) { f.Joined-- },
	} {
		c := newTrio(t, member.LevelFolders, member.LevelFolders, member.LevelFolders)
		other, leader := c.hosts[2], c.hosts[3]
		outdated := c.hosts[1].promise
		change(&outdated.Folder)
		returned := c.reboot(c.hosts[1], outdated, member.LevelFolders)
		other.slow = true
		committed := leader.log.commit
		leader.proposeEmpty()
		c.link(1, 3)
		c.settle()
		if returned.Trusted() || leader.log.commit != committed {
			t.Errorf("%s: the leader has committed %#x with it", name, leader.log.commit)
		}
		other.slow = false
		c.settle()
		recorded, _ := other.Members().FolderOf(1)
		if !returned.Trusted() || recorded != returned.folder || recorded.ID == outdated.Folder.ID {
			t.Errorf("%s: it ends with %+v, and on record as %+v", name, returned.promise, recorded)
		}
	}
}

func TestFollowerHaltsWhenItsCommitPointIsSkipped(t *testing.T) {
	for name, base := range map[string]int64{"in the leader's memory": 0, "on the leader's disk": zxid(2, 0)} {
		c := newCluster(t, 3)
		for id := range uint64(2) {
			h := c.start(id+1, 2, 0, zxid(1, 0), zxid(2, 0))
			if base != 0 {
				h.log = NewHistory(base, c.members)
			}
		}
		c.link(1, 2)
		c.settle()
		lost := c.start(3, 1, zxid(1, 1))
		c.link(2, 3)
		c.pass(3 * time.Second)
		if !lost.Halted() || lost.Counters.Elections != 1 || lost.base != zxid(1, 1) || len(lost.batches) > 0 {
			t.Errorf("%s: it has looked %d times, and says %q", name, lost.Counters.Elections, lost.Obstacle())
		}
		if leader := c.hosts[2]; leader.Term() == 0 || leader.Counters.Contradictions != 1 {
			t.Errorf("%s: the leader has the term %d and %+v", name, leader.Term(), leader.Counters)
		}
	}
}

func TestFollowerHaltsWhenItsEpochWasUsedTwice(t *testing.T) {
	c, _, leader := established(t)
	lost := c.start(3, 2, zxid(2, 5))
	c.link(2, 3)
	c.settle()
	if !lost.Halted() || leader.promise.AcceptedEpoch != 2 {
		t.Errorf("the leader is in epoch %d, and the other says %q", leader.promise.AcceptedEpoch, lost.Obstacle())
	}
}

func TestFollowersThatDifferAreHaltedWhileAQuorumRemains(t *testing.T) {
	c := newTrio(t, member.LevelBase, member.LevelBase, member.LevelBase)
	c.hosts[3].Differs(1, zxid(2, 0))
	c.hosts[3].Differs(2, zxid(2, 0))
	c.settle()
	if !c.hosts[1].Halted() || c.hosts[2].Term() == 0 {
		t.Errorf("the followers say %q and %q", c.hosts[1].Obstacle(), c.hosts[2].Obstacle())
	}
}

func TestLoneFounderListensFirstAndGivesWayLater(t *testing.T) {
	c := newCluster(t, 1)
	c.members.Ensemble = 0
	c.config.FoundingDelay = 2 * time.Second
	founder := c.reboot(c.start(1, 0, 0), Promise{}, member.LevelBase)
	c.pass(time.Second)
	founder.Claim(2, 7)
	c.pass(claimLife)
	if !founder.Blank() {
		t.Fatal("it founds an ensemble while another calls")
	}
	c.pass(time.Second)
	if founder.Term() == 0 {
		t.Fatalf("with no caller it says %q", founder.Obstacle())
	}
	founder.Claim(2, 7)
	c.settle()
	if founder.Term() != 0 || !strings.Contains(founder.Obstacle(), "another ensemble") {
		t.Errorf("when called again it says %q", founder.Obstacle())
	}
}
