package zab

import (
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

// pendingOp is what the node remembers of a DiskOp until the caller reports it as durable.
type pendingOp struct {
	kind     DiskOpKind
	lastZxid int64 // of an append
	pieceEnd int64 // of a snapshot's piece
	installs bool  // it is a snapshot's last piece
	promise  Promise
	attempt  uint64
	since    time.Time
}

// store asks the caller for a disk operation.
func (n *Node) store(op DiskOp) {
	pending := pendingOp{kind: op.Kind, attempt: n.attempt, since: n.now}
	switch op.Kind {
	case OpAppend:
		pending.lastZxid = op.Batch.Last()
	case OpPromise:
		pending.promise = op.Promise
	case OpPiece:
		pending.pieceEnd = op.Offset + int64(len(op.Piece))
		pending.installs = op.Last
	}
	n.disk = append(n.disk, pending)
	n.work.Disk = append(n.work.Disk, op)
}

func (n *Node) appendBatch(b txn.Batch) error {
	level := n.Level()
	if err := n.log.append(b); err != nil {
		return err
	}
	if n.Level() != level {
		n.cfg.Logger.Info("the feature level rises", "level", n.Level(), "zxid", txn.Hex(b.First()))
		n.storeLevel(max(n.Level(), n.promise.Level))
	}
	n.store(DiskOp{Kind: OpAppend, Batch: b})
	return nil
}

func (n *Node) savePromise(p Promise) {
	for p.Folder.ID == 0 && p.AcceptedEpoch > 0 && n.cfg.Known >= member.LevelFolders {
		p.Folder.ID = n.cfg.Rand.Uint64()
	}
	n.promise = p
	n.store(DiskOp{Kind: OpPromise, Promise: p})
}

// Stored reports that the oldest count disk operations are durable.
func (n *Node) Stored(count int) {
	for _, op := range n.disk[:count] {
		current := op.attempt == n.attempt
		switch op.kind {
		case OpAppend:
			n.log.durable = op.lastZxid
		case OpPromise:
			// An earlier promise must not undo a distrust that is still on its way to the disk.
			n.trusted = op.promise.Trusted && n.promise.Trusted
			if op.promise.Folder.ID == n.promise.Folder.ID {
				n.folder = op.promise.Folder
			}
			if current && op.promise.AcceptedEpoch == n.promise.AcceptedEpoch {
				n.promiseStored()
			}
		case OpPiece:
			if current && op.installs {
				n.snapshotStored()
			} else if current {
				n.toLeader(Message{Kind: KindAckSnapshot, Offset: op.pieceEnd})
			}
		}
	}
	n.disk = n.disk[:copy(n.disk, n.disk[count:])]
}

func (n *Node) promiseStored() {
	switch {
	case n.role == Discovering:
		n.leading.promised = true
	case n.role == Following && n.following.phase == promising:
		n.ackEpoch()
	}
}

// Installed reports that the state and the log are now the leader's snapshot.
func (n *Node) Installed(zxid int64, members member.Set) {
	n.log = NewHistory(zxid, members)
	n.ledEpoch = 0
	n.following.installed = true
}

func (n *Node) installing() bool {
	// Nothing is queued behind an install: its outcome decides what comes next.
	return len(n.disk) > 0 && n.disk[len(n.disk)-1].installs
}

// DiskWait returns how long the oldest unfinished disk operation has taken. It
// leaves out an install, whose time grows with the tree.
func (n *Node) DiskWait() time.Duration {
	if len(n.disk) == 0 || n.disk[0].installs {
		return 0
	}
	return n.now.Sub(n.disk[0].since)
}

func (n *Node) diskStalled() bool { return n.DiskWait() > n.cfg.DiskDeadline }
