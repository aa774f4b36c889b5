// Package write holds ZooKeeper's rules for writes. A Planner checks a request
// against a state plus the changes still in flight, and makes a transaction that
// states the result. A request that fails becomes one too, since its error may
// depend on a write that is not yet committed.
//
// A Planner runs on the goroutine that writes the state, and so needs no lock.
// For each transaction the caller calls Begin, then Plan or the Remove methods,
// and Proposed once it has taken the transaction.
package write

import (
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// MaxTxnBytes bounds one transaction.
const MaxTxnBytes = 32 << 20

const (
	maxPathDepth       = 4096
	maxTreeDeleteNodes = 100_000
	maxErrorPathBytes  = 1024
)

// Rules are the settings that bear on writes.
type Rules struct {
	ACL                       *acl.Policy
	TTLDisabled, EnforceQuota bool
	UnusedContainerLife       time.Duration // 0: for ever
}

// Planner makes transactions. It is thrown away when its leader steps down.
type Planner struct {
	// Txn is the transaction being made.
	Txn txn.Txn

	// The caller keeps these up to date.
	Now          int64 // Unix milliseconds
	ShortOfSpace bool  // the disk or the memory has no room for a larger tree
	OutOfDisk    bool  // the disk has no room even for the log of a tree that does not grow

	rules      Rules
	state      *state.State
	log        *logging.Throttle
	pending    pending
	ephemerals pendingEphemerals
	quotas     pendingUsage

	zxid     int64
	who      acl.Identities
	txnBytes int
	work     int    // planning that txnBytes does not show, such as a failed multi, counted as bytes
	names    []byte // sequential paths
}

// NewPlanner returns a Planner for a state with nothing in flight.
func NewPlanner(st *state.State, rules Rules, log *logging.Throttle) *Planner {
	return &Planner{rules: rules, state: st, log: log, pending: newPending(st.Tree)}
}

// Begin starts the transaction that will have this zxid.
func (p *Planner) Begin(kind txn.Kind, zxid int64) *txn.Txn {
	p.Txn.Reset()
	p.Txn.Kind = kind
	p.zxid = zxid
	p.txnBytes = 0
	p.work = 0
	p.names = p.names[:0]
	return &p.Txn
}

// Bytes returns an upper bound on the size of the transaction's changes.
func (p *Planner) Bytes() int { return p.txnBytes }

// Proposed ends the transaction. It returns the work done beside encoding it, as bytes.
func (p *Planner) Proposed() (work int) {
	p.pending.proposed(p.zxid)
	return p.work
}

// ForgetApplied lets go of the changes that have reached the state.
func (p *Planner) ForgetApplied() {
	p.pending.forgetApplied(p.state.Zxid)
	p.ephemerals.forgetApplied(p.state.Zxid)
	p.quotas.forgetApplied(p.state.Zxid)
}

// Lookahead returns where the caller may announce the paths of the next requests.
func (p *Planner) Lookahead() *tree.Lookahead { return &p.pending.ahead }

// Plan adds the changes of a write to the tree, or its failure. Txn.Session owns any ephemeral.
func (p *Planner) Plan(req *wire.Request, who acl.Identities) {
	p.who = who
	err := req.Refusal
	switch {
	case err != wire.OK:
	case req.Op == wire.OpMulti:
		p.planMulti(req)
	case req.Op == wire.OpDeleteTree:
		err = p.deleteTree(req)
	default:
		err = p.planOp(req)
	}
	if err != wire.OK {
		p.Fail(err, req.Path)
	}
}

// planMulti stages its operations, so that a failure leaves nothing behind.
func (p *Planner) planMulti(req *wire.Request) {
	p.pending.stage()
	for i := range req.Ops {
		err := p.planInMulti(&req.Ops[i])
		if err == wire.OK && p.txnBytes > MaxTxnBytes {
			err = p.pastLimit(wire.ErrTooLarge, "bytes of a transaction", MaxTxnBytes)
		}
		if err != wire.OK {
			p.Fail(err, req.Ops[i].Path)
			p.Txn.Failure.Index, p.Txn.Failure.Count = int32(i), int32(len(req.Ops))
			break
		}
	}
	p.pending.unstage(p.Txn.Failure.Err == wire.OK)
}

// planInMulti refuses setACL and raiseCounter until every member knows them in a multi.
// A member of the first release would acknowledge such a transaction, and then not understand it.
func (p *Planner) planInMulti(req *wire.Request) wire.Code {
	isNew := req.Op == wire.OpSetACL || req.Op == wire.OpRaiseCounter
	if isNew && p.state.Members.Level < member.LevelFolders {
		return wire.ErrUnimplemented
	}
	return p.planOp(req)
}

func (p *Planner) planOp(req *wire.Request) wire.Code {
	switch req.Op {
	case wire.OpCreate:
		return p.create(req)
	case wire.OpDelete:
		return p.delete(req)
	case wire.OpSetData:
		return p.setData(req)
	case wire.OpSetACL:
		return p.setACL(req)
	case wire.OpRaiseCounter:
		return p.raiseCounter(req)
	case wire.OpCheck, wire.OpCheckAbsent, wire.OpCheckCreated:
		return p.check(req)
	}
	return wire.ErrUnimplemented
}

// Fail makes the transaction one that changes nothing.
func (p *Planner) Fail(err wire.Code, path []byte) {
	f := &p.Txn.Failure
	f.Err = err
	f.Index = -1
	f.Path = path[:min(len(path), maxErrorPathBytes)]
	p.work += p.txnBytes
	p.quotas.undo(p.zxid)
	p.Txn.Changes = p.Txn.Changes[:0]
}

// MayWrite reports whether who may set the data at path.
func (p *Planner) MayWrite(path []byte, who acl.Identities) bool {
	return p.rules.ACL.Allows(p.pending.get(path).acl, who, wire.PermWrite)
}

// RemoveEphemeral deletes the node at path if it is, by now, an ephemeral of the session.
func (p *Planner) RemoveEphemeral(path []byte, session int64) {
	if n := p.pending.get(path); n.exists && n.lifetime == txn.Ephemeral && n.owner == session {
		p.remove(path, &n)
	}
}

// RemoveExpired deletes the node at path if it is a container or a TTL node whose time is up.
func (p *Planner) RemoveExpired(path []byte) (removed bool) {
	n := p.pending.get(path)
	if !p.expired(&n) {
		return false
	}
	p.remove(path, &n)
	return true
}

func (p *Planner) expired(n *node) bool {
	idle := p.Now - n.mtime
	unusedLife := p.rules.UnusedContainerLife.Milliseconds()
	switch {
	case !n.exists || n.children > 0:
		return false
	case n.lifetime == txn.TTL:
		return idle > n.owner
	}
	return n.lifetime == txn.Container && (n.counter > 0 || unusedLife > 0 && idle > unusedLife)
}

func (p *Planner) add(change txn.Change) {
	p.Txn.Changes = append(p.Txn.Changes, change)
	p.txnBytes += change.MaxBytes()
}

// pastLimit logs the limit behind a refusal, since the error code does not name it.
func (p *Planner) pastLimit(err wire.Code, name string, value int) wire.Code {
	p.log.Warn("refusing a request", "limit", name, "value", value)
	return err
}
