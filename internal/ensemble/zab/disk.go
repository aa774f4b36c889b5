package zab

import (
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/znode/txn"
)

type diskOpKind uint8

const (
	opAppend diskOpKind = iota
	opTruncate
	opPromise
	opPiece
	opInstall
)

// diskOp is an operation that the host has yet to report as durable.
type diskOp struct {
	kind    diskOpKind
	value   int64 // an append's last zxid, or where a piece ends
	promise Promise
	attempt uint64
	since   time.Time
}

func (n *Node) await(op diskOp) {
	op.attempt, op.since = n.attempt, n.now
	n.disk = append(n.disk, op)
}

func (n *Node) appendBatch(b txn.Batch) error {
	if err := n.log.append(b); err != nil {
		return err
	}
	n.await(diskOp{kind: opAppend, value: b.Last()})
	n.host.Append(b)
	return nil
}

func (n *Node) savePromise(p Promise) {
	n.promise = p
	n.await(diskOp{kind: opPromise, promise: p})
	n.host.SavePromise(p)
}

// Stored reports that the oldest count disk operations are durable.
func (n *Node) Stored(count int) {
	for _, op := range n.disk[:count] {
		current := op.attempt == n.attempt
		switch op.kind {
		case opAppend:
			n.log.durable = op.value
		case opPromise:
			n.trusted = op.promise.Trusted
			if current {
				n.promiseStored()
			}
		case opPiece:
			if current {
				n.toLeader(Message{Kind: KindAckSnapshot, Offset: op.value})
			}
		case opInstall:
			if current {
				n.snapshotStored()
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
	n.following.installed = true
}

func (n *Node) installing() bool {
	// Nothing is queued behind an install: its outcome decides what comes next.
	return len(n.disk) > 0 && n.disk[len(n.disk)-1].kind == opInstall
}

// diskStalled exempts an install, whose time grows with the tree.
func (n *Node) diskStalled() bool {
	return len(n.disk) > 0 && n.disk[0].kind != opInstall && n.now.Sub(n.disk[0].since) > n.cfg.DiskDeadline
}
