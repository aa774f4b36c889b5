package zab

import (
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
)

type followingPhase uint8

const (
	promising followingPhase = iota // the promise, and all before it, is on its way to disk
	awaitingSync
	receivingSnapshot
	receivingLog // the log is a prefix of the leader's
)

// following is the state of a node that is Following.
type following struct {
	phase     followingPhase
	fresh     bool
	installed bool
	joinPoint int64 // the leader's last zxid when synchronisation began

	leaderCommit int64
	round        uint64
	acked        int64
	ackedRound   uint64

	// The follower lags if it takes too long to apply a commit point it was told of.
	lagTarget int64
	lagSince  time.Time
}

func (f *following) upToDate(n *Node) bool {
	return f.phase == receivingLog && n.log.applied >= f.joinPoint
}

func (n *Node) stepFollower(m *Message) {
	f := &n.following
	switch {
	case m.Kind == KindNewEpoch && n.role == Looking:
		n.follow(m.Epoch)
	case n.role != Following:
	case m.Kind == KindDismiss || m.Kind == KindNewEpoch || m.Epoch != n.promise.AcceptedEpoch || f.phase == promising:
		n.look("the leader lost track of this server", n.now)
	case m.Kind == KindSync:
		n.onSync(m)
	case m.Kind == KindSnapshot && f.phase == receivingSnapshot && !n.installing():
		n.store(DiskOp{Kind: OpPiece, Offset: m.Offset, Piece: m.Body, Last: m.Flag})
	case m.Kind == KindAppend && f.phase == receivingLog:
		n.onAppend(m)
	case m.Kind == KindTrust:
		n.savePromise(Promise{AcceptedEpoch: n.promise.AcceptedEpoch, Trusted: true})
	case m.Kind == KindSynced:
		n.work.Syncs = append(n.work.Syncs, Confirmed{Ticket: m.Round, Zxid: m.Zxid})
	}
}

// follow promises the epoch. The promise goes through the disk queue even when
// it is not new, so that the rank in the answer is durable.
func (n *Node) follow(epoch uint32) {
	if epoch < n.promise.AcceptedEpoch || !n.willing() {
		n.hasTarget = false
		return
	}
	n.role = Following
	n.following = following{fresh: epoch > n.promise.AcceptedEpoch}
	n.savePromise(Promise{AcceptedEpoch: epoch, Trusted: n.promise.Trusted})
}

func (n *Node) ackEpoch() {
	n.following.phase = awaitingSync
	n.toLeader(Message{
		Kind: KindAckEpoch, Flag: n.following.fresh, Zxid: n.log.last,
		Commit: n.log.commit, Ends: n.log.uncommittedEnds(), Offset: int64(bit(n.log.provisional())),
	})
}

func (n *Node) toLeader(m Message) {
	m.Attempt, m.Epoch = n.attempt, n.promise.AcceptedEpoch
	n.send(n.target, m)
}

func (n *Node) onSync(m *Message) {
	f := &n.following
	if n.Term() != 0 {
		n.election.orphanedAt = n.now
	}
	f.joinPoint = m.Commit
	if m.Flag {
		f.phase, f.installed = receivingSnapshot, false
		n.cfg.Logger.Info("following, from a snapshot", "leader", n.target, "epoch", m.Epoch)
		return
	}
	if m.Zxid < n.log.last {
		n.log.truncate(m.Zxid)
		n.store(DiskOp{Kind: OpTruncate, Zxid: n.log.last})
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
	f.phase, f.acked, f.lagTarget = receivingLog, 0, 0
	n.toLeader(Message{Kind: KindAckSnapshot, Flag: true, Zxid: n.log.last})
}

func (n *Node) onAppend(m *Message) {
	f := &n.following
	if len(m.Body) > 0 {
		b, err := txn.ParseBatch(m.Body)
		if err == nil {
			err = n.appendBatch(b)
		}
		if err != nil {
			n.look("the leader sent a bad batch: "+err.Error(), n.now)
			return
		}
	}
	f.leaderCommit, f.round = m.Commit, m.Round
	n.log.commit = max(n.log.commit, min(m.Commit, n.log.last))
}

func (n *Node) flushFollower() {
	f, leader := &n.following, n.peer(n.target)
	if !f.upToDate(n) || n.log.applied >= f.lagTarget {
		f.lagTarget, f.lagSince = f.leaderCommit, n.now
	}
	switch {
	case !n.reachable(leader):
		n.look("the leader is silent", n.now.Add(-n.cfg.Timeout))
	case n.diskStalled():
		n.look("the disk is stalled", n.now)
	case n.now.Sub(f.lagSince) > n.cfg.DiskDeadline:
		n.look("this server lags too far behind", n.now)
	case f.phase == receivingLog && (f.acked != n.log.durable || f.ackedRound != f.round):
		f.acked, f.ackedRound = n.log.durable, f.round
		n.toLeader(Message{Kind: KindAck, Zxid: f.acked, Round: f.round})
	}
}

// Forward sends body to the leader of a follower whose Term is not 0.
func (n *Node) Forward(body []byte) {
	if n.role == Following {
		n.toLeader(Message{Kind: KindForward, Body: body})
	}
}
