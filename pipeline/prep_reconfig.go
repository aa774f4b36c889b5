package pipeline

import (
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// reconfigJob moves the membership to target, one voter per committed step. Only
// the last step answers the request, so a new leader is simply asked again.
type reconfigJob struct {
	target member.Set
	answer txn.Txn
}

// startReconfig takes over the transaction that has been begun for req.
func (p *prep) startReconfig(req *wire.Request) {
	target, err := p.checkReconfig(req.Members)
	if err != wire.OK {
		p.planner.Fail(err, req.Path)
		p.emit()
		return
	}
	p.reconfig = &reconfigJob{target: target, answer: p.planner.Txn}
	p.reconfig.answer.Changes = nil
}

func (p *prep) checkReconfig(change *wire.MembershipChange) (target member.Set, code wire.Code) {
	current := p.node.Members()
	switch {
	case !p.opts.Reconfig:
		return target, wire.ErrReconfigDisabled
	case current.Standalone():
		return target, wire.ErrUnimplemented
	case p.reconfig != nil || p.node.Log().ChangingMembers():
		return target, wire.ErrReconfigInProgress
	case change.FromVersion != -1 && change.FromVersion != current.Version:
		return target, wire.ErrBadVersion
	}
	target, err := current.Reconfigure(change.Joining, change.Leaving, change.Members, p.opts.MinVoters)
	if err != nil {
		p.warnings.Warn("refusing a reconfig", "reason", err)
		return target, wire.ErrBadArguments
	}
	if !target.HasQuorum(p.node.IsSynced) {
		return target, wire.ErrNewConfigNoQuorum
	}
	if !p.planner.MayWrite([]byte(member.ConfigPath), p.sender.Who) {
		return target, wire.ErrNoAuth
	}
	return target, wire.OK
}

func (p *prep) hasReconfigToStep() bool { return p.reconfig != nil && p.node.Log().MembersSettled() }

// stepReconfig comes first in a draft, since a change of the membership must be alone in its batch.
func (p *prep) stepReconfig() {
	if !p.hasReconfigToStep() {
		return
	}
	job := p.reconfig
	// The connection that asked is gone. A client that resends must not find its own request in the way.
	if s := p.sessions.get(p.now, job.answer.Session); s == nil || s.generation != job.answer.Generation {
		p.reconfig = nil
		return
	}
	next, last := p.node.Members().StepToward(job.target, p.opts.Zab.ID, p.node.IsSynced)
	feasible := next.HasQuorum(p.node.IsSynced)
	t := p.begin(txn.Write)
	if last || !feasible {
		p.reconfig = nil
		*t = job.answer
	}
	if !feasible {
		p.planner.Fail(wire.ErrNewConfigNoQuorum, nil)
		p.emit()
		return
	}
	next.Version = p.zxid
	t.Kind = txn.SetMembers
	t.Members = next.Append(nil)
	t.Changes = append(t.Changes, zab.ConfigChange(next))
	p.emit()
	p.draft.setsMembers = true
	p.room = 0
	p.opts.Logger.Info("changing the membership", "voters", next.Voters(), "version", txn.Hex(next.Version))
}
