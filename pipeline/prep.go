package pipeline

import (
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// prep is the first stage, and exists only on a leader. It checks each request
// against the tree plus the changes still in flight, and turns it into a
// transaction that states its result. A request that fails becomes one too: its
// error may depend on a write that is not yet committed.
//
// All of it is thrown away when the leader steps down.
type prep struct {
	r        *Replica
	pending  pending
	sessions sessionTable
	sweep    sweep
	reconfig *reconfigJob
	backlog  []forwarded
	// shortOfSpace is what each follower last said of itself.
	shortOfSpace map[uint64]bool
	proposal

	// The transaction being made, and who asked for it.
	txn      txn.Txn
	txnBytes int
	req      wire.Request
	who      acl.Identities
	session  *liveSession
	names    []byte // sequential paths
}

func newPrep(r *Replica) *prep {
	p := &prep{r: r, pending: newPending(r.state.Tree), shortOfSpace: map[uint64]bool{}}
	p.adoptSessions()
	p.sweep.nextAt = r.now.Add(r.opts.SweepInterval)
	return p
}

// step prepares and proposes what has gathered, and reports whether more could follow at once.
func (p *prep) step() (more bool) {
	r := p.r
	if !p.refill() {
		return false
	}
	p.pending.forgetApplied(r.state.Zxid)
	p.sessions.forgetApplied(r.state.Zxid)
	p.stepReconfig()
	p.stepCloses()
	p.stepSweep()
	if len(p.backlog) == 0 && len(r.ready)+len(r.remote) > 0 {
		p.enqueue(r.opts.Zab.ID, r.collect(r.opts.BatchBytes))
		r.takeRemote(p.enqueue)
	}
	if len(p.backlog) > 0 {
		started, first := r.opts.Clock(), p.nextZxid()
		p.prepBacklog()
		r.metrics.stages[prepStage].record(int(p.nextZxid()-first), r.opts.Clock().Sub(started))
	}
	p.propose()
	r.requestSync()
	return (p.budget <= 0 || len(r.ready)+len(r.remote) > 0) && p.refill()
}

func (p *prep) begin(kind txn.Kind) *txn.Txn {
	p.txn.Reset()
	p.txn.Kind, p.txnBytes, p.names = kind, 0, p.names[:0]
	return &p.txn
}

func (p *prep) prepRequest(req *wire.Request) {
	err := req.Refusal
	switch {
	case err != wire.OK:
	case req.Op == wire.OpCloseSession:
		p.closeSession(p.session)
		return
	case req.Op == wire.OpReconfig:
		if err = p.startReconfig(req); err == wire.OK {
			return
		}
	case req.Op == wire.OpMulti:
		p.prepMulti(req)
		return
	case req.Op == wire.OpDeleteTree:
		err = p.deleteTree(req)
	default:
		err = p.prepOp(req)
	}
	if err != wire.OK {
		p.fail(err, req.Path, -1, 0)
	}
	p.emit()
}

// prepMulti stages its operations, so that a failure leaves nothing behind.
func (p *prep) prepMulti(req *wire.Request) {
	p.pending.stage()
	for i := range req.Ops {
		err := p.prepOp(&req.Ops[i])
		if err == wire.OK && p.txnBytes > maxTxnBytes {
			err = p.r.pastLimit(wire.ErrTooLarge, "bytes of a transaction", maxTxnBytes)
		}
		if err != wire.OK {
			p.fail(err, req.Ops[i].Path, i, len(req.Ops))
			break
		}
	}
	p.pending.unstage(p.txn.Failure.Err == wire.OK)
	p.emit()
}

func (p *prep) prepOp(req *wire.Request) wire.Code {
	switch req.Op {
	case wire.OpCreate:
		return p.create(req)
	case wire.OpDelete:
		return p.delete(req)
	case wire.OpSetData:
		return p.setData(req)
	case wire.OpSetACL:
		return p.setACL(req)
	case wire.OpCheck, wire.OpCheckAbsent, wire.OpCheckCreated:
		return p.check(req)
	}
	return wire.ErrUnimplemented
}

func (p *prep) fail(err wire.Code, path []byte, index, count int) {
	f := &p.txn.Failure
	f.Err, f.Index, f.Count = err, int32(index), int32(count)
	f.Path = path[:min(len(path), maxErrorPathBytes)]
	p.budget -= p.txnBytes // work that was thrown away counts too
	p.txn.Changes = p.txn.Changes[:0]
}

func (p *prep) add(change txn.Change) {
	p.txn.Changes = append(p.txn.Changes, change)
	p.txnBytes += change.MaxBytes()
}
