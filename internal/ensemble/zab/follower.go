package zab

import (
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
)

type followingPhase uint8

const (
	promising followingPhase = iota // the promise, and all before it, is on its way to disk
	awaitingCatchUp
	receivingSnapshot
	receivingLog // the log is a prefix of the leader's
)

// following is the state of a node that is Following.
type following struct {
	phase     followingPhase
	fresh     bool  // this server had not promised the epoch before
	installed bool  // the leader's snapshot loaded
	joinPoint int64 // the leader's last zxid when the catch-up began

	leaderCommit int64
	round        uint64
	acked        int64
	ackedRound   uint64

	// The follower lags if it takes too long to reach a commit point it was told of.
	lagTarget int64
	lagSince  time.Time

	scratch txn.Txn // for checking batches
}

// upToDate reports whether a follower has applied all that its leader had when it joined.
func (n *Node) upToDate() bool {
	return n.following.phase == receivingLog && n.log.applied >= n.following.joinPoint
}

func (n *Node) stepFollower(m *Message) {
	f := &n.following
	switch {
	case m.Kind == KindNewEpoch && n.role == Looking:
		n.follow(m)
	case n.role != Following:
	case m.Kind == KindDismiss, m.Kind == KindNewEpoch, m.Epoch != n.promise.AcceptedEpoch, f.phase == promising:
		n.look("the leader lost track of this server", n.now)
	case m.Kind == KindCatchUp:
		n.onCatchUp(m)
	case m.Kind == KindSnapshot && f.phase == receivingSnapshot && !n.installing():
		n.storeLevel(max(n.promise.Level, n.peer(n.target).status.Level))
		n.store(DiskOp{Kind: OpPiece, Offset: m.Offset, Piece: m.Body, Last: m.Last})
	case m.Kind == KindAppend && f.phase == receivingLog:
		n.onAppend(m)
	case m.Kind == KindTrust:
		p := n.promise
		p.Trusted = true
		n.savePromise(p)
	case m.Kind == KindDistrust:
		n.distrust("its data folder was replaced, or is an older copy")
	case m.Kind == KindSyncReply:
		n.work.Syncs = append(n.work.Syncs, Confirmed{Ticket: m.Ticket, Zxid: m.Zxid})
	}
}

// follow promises the epoch. The promise goes through the disk queue even when
// it is not new, so that the rank in the answer is durable.
func (n *Node) follow(m *Message) {
	leader := n.peer(n.target)
	if m.Epoch < n.promise.AcceptedEpoch || !n.willing() || n.tooNew(leader) {
		n.hasTarget = false
		return
	}
	n.role = Following
	n.following = following{fresh: m.Epoch > n.promise.AcceptedEpoch}
	n.promiseEpoch(m.Epoch, m.Zxid)
	if n.promise.Trusted && lateSeed(n.seeded(), n.log.last, leader.status.Ensemble) {
		n.distrust("it was imported or restored, and the ensemble has begun without it")
	}
}

func (n *Node) ackEpoch() {
	n.following.phase = awaitingCatchUp
	n.toLeader(Message{
		Kind:        KindAckEpoch,
		Fresh:       n.following.fresh,
		Zxid:        n.log.last,
		Commit:      n.log.commit,
		Ends:        n.log.uncommittedEnds(),
		Provisional: n.log.provisional(),
		Listing:     n.ownListing(),
	})
}

func (n *Node) toLeader(m Message) {
	m.Attempt, m.Epoch = n.attempt, n.promise.AcceptedEpoch
	n.work.send(n.target, Prompt, &m)
}

func (n *Node) onCatchUp(m *Message) {
	f := &n.following
	if n.Term() != 0 {
		n.election.orphanedAt = n.now
	}
	f.joinPoint = m.JoinPoint
	if m.Snapshot {
		f.phase = receivingSnapshot
		f.installed = false
		n.cfg.Logger.Info("following, from a snapshot", "leader", n.target, "epoch", m.Epoch)
		return
	}
	if m.Zxid < n.log.commit {
		n.haltContradicted()
		return
	}
	if m.Zxid < n.log.last {
		n.log.truncate(m.Zxid)
		n.ledEpoch = 0
		n.store(DiskOp{Kind: OpTruncate, Zxid: n.log.last})
		n.storeLevel(n.Level())
	}
	f.phase = receivingLog
	n.cfg.Logger.Info("following", "leader", n.target, "epoch", m.Epoch)
}

func (n *Node) snapshotStored() {
	f := &n.following
	if !f.installed {
		n.look("the leader's snapshot did not load", n.now)
		return
	}
	f.phase = receivingLog
	f.acked = 0
	f.lagTarget = 0
	n.toLeader(Message{Kind: KindAckSnapshot, Installed: true, Zxid: n.log.last})
}

// RefuseSnapshot reports, ahead of Stored, that the disk had no room for a piece.
// The node leaves its leader, and waits a while before it asks again.
func (n *Node) RefuseSnapshot() {
	if n.role == Following && n.following.phase == receivingSnapshot {
		n.election.followAfter = n.now.Add(n.cfg.DiskDeadline)
		n.look("the leader's snapshot does not fit on the disk", n.now)
	}
}

func (n *Node) onAppend(m *Message) {
	f := &n.following
	if len(m.Body) > 0 {
		taken := n.takeBatch(m.Body)
		if !taken {
			return
		}
	}
	f.leaderCommit = m.Commit
	f.round = m.Round
	n.log.commit = max(n.log.commit, min(m.Commit, n.log.last))
}

// takeBatch logs a leader's batch, or leaves that leader.
func (n *Node) takeBatch(body []byte) bool {
	b, err := txn.ParseBatch(body)
	if err == nil && b.Prev() < n.log.commit && b.Last() > n.log.commit {
		n.haltContradicted() // a leader of LevelBase does not notice that its log skips the commit point
		return false
	}
	if err == nil {
		err = b.Check(&n.following.scratch)
	}
	if err == nil {
		err = n.appendBatch(b)
	}
	if err != nil {
		n.cfg.Logger.Error("refusing a batch that cannot be read", "leader", n.target, "reason", err)
		n.election.followAfter = n.now.Add(n.cfg.Timeout)
		n.look("the leader sent a bad batch", n.now)
	}
	return err == nil
}

func (n *Node) flushFollower() {
	f := &n.following
	if !n.upToDate() || n.keepsUp() {
		f.lagTarget, f.lagSince = f.leaderCommit, n.now
	}
	switch {
	case !n.reachable(n.peer(n.target)):
		n.look("the leader is silent", n.now.Add(-n.cfg.Timeout))
	case n.diskStalled():
		n.look("the disk is stalled", n.now)
	case n.now.Sub(f.lagSince) > n.cfg.DiskDeadline:
		n.look("this server lags too far behind", n.now)
	case f.phase == receivingLog:
		n.acknowledge()
		n.endDoubt(f.joinPoint)
	}
}

// keepsUp reports whether the follower has reached its lagTarget, or has itself
// kept the leader from sending it.
func (n *Node) keepsUp() bool {
	target := n.following.lagTarget
	if n.cfg.UnappliedBytes == 0 {
		return n.log.applied >= target
	}
	return n.log.applicable() >= target || n.backlogged()
}

// backlogged reports whether the caller has left too much unapplied. The caller
// can always end that by applying, with no help from the leader or the disk.
func (n *Node) backlogged() bool {
	return n.cfg.UnappliedBytes > 0 && n.log.backlog() > n.cfg.UnappliedBytes
}

// acknowledge tells the leader what is durable, and echoes its round. A
// backlogged follower repeats its last zxid, which keeps the leader's window shut.
func (n *Node) acknowledge() {
	f := &n.following
	zxid := n.log.durable
	if n.backlogged() {
		zxid = f.acked
	}
	if zxid != f.acked || f.round != f.ackedRound {
		f.acked, f.ackedRound = zxid, f.round
		n.toLeader(Message{Kind: KindAck, Zxid: zxid, Round: f.round})
	}
}

// Forward sends body to the leader of a follower whose Term is not 0.
func (n *Node) Forward(body []byte) {
	if n.role == Following {
		m := Message{Kind: KindForward, Attempt: n.attempt, Epoch: n.promise.AcceptedEpoch, Body: body}
		n.sendBulk(n.peer(n.target), &m)
	}
}

// ForwardPromptly is Forward for a small body that may overtake earlier ones.
func (n *Node) ForwardPromptly(body []byte) {
	if n.role == Following {
		n.toLeader(Message{Kind: KindForward, Body: body})
	}
}
