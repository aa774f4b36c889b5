package zab

import (
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

// solo is node 1, alone. The test plays its peers, and so can show it a message
// that another node's own checks would hold back.
type solo struct{ *host }

// newSolo returns one of three voters, whose log ends at an uncommitted 1.0.
func newSolo(t *testing.T, settings ...func(*cluster)) solo {
	c := newCluster(t, 3)
	for _, set := range settings {
		set(c)
	}
	return solo{c.start(1, 1, 0, zxid(1, 0))}
}

// newEmptySolo returns a server that starts on empty folders.
func newEmptySolo(t *testing.T, settings ...func(*cluster)) solo {
	s := newSolo(t, settings...)
	s.Node = New(s.cfg, Promise{}, NewHistory(0, member.Set{}), s.now)
	s.batches = nil
	return s
}

func folderOf(id uint64) member.Folder { return member.Folder{ID: 100 + id, Joined: 1} }

func knowingFolders(c *cluster) { c.config.Known = member.LevelFolders }

// withFolders puts the other two servers' folders on record.
func withFolders(c *cluster) {
	knowingFolders(c)
	c.members.Level = member.LevelFolders
	for id := uint64(2); id <= 3; id++ {
		c.members = c.members.WithRecord(member.Record{Server: id, Folder: folderOf(id)})
	}
}

func withVoters(count int) func(*cluster) {
	return func(c *cluster) { c.members.Members = newCluster(c.t, uint64(count)).members.Members }
}

func withDiskDeadline(c *cluster) { c.config.DiskDeadline = c.config.Timeout / 2 }

// supporter is the status of a sound peer that has picked node 1.
func (s solo) supporter(id uint64) Status {
	return Status{
		AcceptedEpoch: 1, Last: zxid(1, 0), Ensemble: 7, Attempt: 1,
		HasTarget: true, Target: 1, Trusted: true, Willing: true, HearsYou: true,
		Extras: Extras{Known: s.cfg.Known, Level: s.Level(), Folder: folderOf(id)},
	}
}

// rival is the status of peer 2 in a role of its own, in epoch 2.
func (s solo) rival(role Role) Status {
	status := s.supporter(2)
	status.Role = role
	status.AcceptedEpoch = 2
	status.Target = 2
	status.Electable = role == Looking
	return status
}

// rest lets the node do all that it can without its peers.
func (s solo) rest() {
	for range 5 {
		s.work()
	}
}

// wait lets time pass, in which every peer's bytes keep coming.
func (s solo) wait(d time.Duration) {
	for end := s.now.Add(d); s.now.Before(end); {
		s.Tick(s.now.Add(s.cfg.Timeout / 4))
		for _, p := range s.peers {
			s.Heard(p.id)
		}
		s.rest()
	}
}

func (s solo) take(from uint64, m Message) {
	s.Step(from, &m)
	s.rest()
}

func (s solo) hear(from uint64, status Status) {
	if s.peer(from) == nil {
		s.LinkUp(from)
	}
	s.take(from, Message{Kind: KindStatus, Status: status})
}

// hearChanged repeats a peer's last status with a change.
func (s solo) hearChanged(from uint64, change func(*Status)) {
	status := s.peer(from).status
	change(&status)
	s.hear(from, status)
}

func (s solo) fromFollower(id uint64, m Message) {
	m.Attempt, m.Epoch = s.peer(id).status.Attempt, s.promise.AcceptedEpoch
	s.take(id, m)
}

func (s solo) fromLeader(m Message) {
	m.Attempt, m.Epoch = s.attempt, s.peer(2).status.AcceptedEpoch
	s.take(2, m)
}

func freshPromise() Message {
	return Message{Kind: KindAckEpoch, Fresh: true, Zxid: zxid(1, 0), Ends: []int64{zxid(1, 0)}}
}

// admit has a peer ask to follow, and promise.
func (s solo) admit(id uint64, status Status) {
	s.hear(id, status)
	s.fromFollower(id, freshPromise())
}

// ackAll has a follower acknowledge until the leader proposes no more.
func (s solo) ackAll(id uint64) {
	for acked := int64(0); acked < s.log.last; {
		acked = s.log.last
		s.fromFollower(id, Message{Kind: KindAck, Zxid: acked})
	}
}

// leading makes the node the established leader of epoch 2, with peer 2.
func (s solo) leading() solo {
	s.admit(2, s.supporter(2))
	s.ackAll(2)
	s.require(s.CanPropose(), "it does not come to lead")
	return s
}

// invited has peer 2 ask for the promise of epoch 2.
func (s solo) invited() solo {
	s.hear(2, s.rival(Leading))
	s.fromLeader(Message{Kind: KindNewEpoch})
	s.require(s.role == Following, "it does not come to follow")
	return s
}

// following makes the node serve, as a follower of peer 2 that has applied 2.0.
func (s solo) following() solo {
	s.invited()
	s.fromLeader(Message{Kind: KindCatchUp, Zxid: zxid(1, 0), JoinPoint: zxid(2, 0)})
	s.fromLeader(Message{Kind: KindAppend, Body: emptyBatch(zxid(1, 0), zxid(2, 0)), Commit: zxid(2, 0)})
	s.require(s.Term() != 0, "it does not come to serve")
	return s
}

// storeOne reports the oldest operation of a slow disk.
func (s solo) storeOne() {
	s.pending--
	s.Stored(1)
	s.rest()
}

// sent returns what the node has sent of a kind, since forgetSent.
func (s solo) sent(kind Kind) []envelope {
	return slices.DeleteFunc(slices.Clone(s.c.queue), func(e envelope) bool { return e.Kind != kind })
}

func (s solo) forgetSent() { s.c.queue = nil }

// told returns the status that peer 2 has last been sent.
func (s solo) told() Status { return s.peer(2).told }

func (s solo) require(holds bool, format string, args ...any) {
	s.c.t.Helper()
	if !holds {
		s.c.t.Fatalf(format, args...)
	}
}

func emptyBatch(prev, zxid int64) txn.Batch {
	return txn.NewBatch(txn.Header{Prev: prev, First: zxid, Count: 1}, new(txn.Txn).Append(nil))
}

func membersBatch(prev, zxid int64, set member.Set) txn.Batch {
	t := MembersTxn(member.Set{}, set, zxid)
	return txn.NewBatch(txn.Header{Prev: prev, First: zxid, Count: 1, Members: true}, t.Append(nil))
}
