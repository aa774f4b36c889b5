package pipeline

import (
	"slices"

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

func (p *prep) startReconfig(req *wire.Request) wire.Code {
	r, change := p.r, req.Members
	current := r.node.Members()
	config := p.pending.get([]byte(member.ConfigPath))
	switch {
	case !r.opts.Reconfig:
		return wire.ErrReconfigDisabled
	case current.Standalone():
		return wire.ErrUnimplemented
	case p.reconfig != nil || !r.node.Log().MembersSettled():
		return wire.ErrReconfigInProgress
	case change.FromVersion != -1 && change.FromVersion != current.Version:
		return wire.ErrBadVersion
	}
	target, err := current.Reconfigure(change.Joining, change.Leaving, change.Members, r.opts.MinVoters)
	if err != nil {
		r.warn("refusing a reconfig", "reason", err)
		return wire.ErrBadArguments
	}
	for set, last := current, false; !last; {
		if set, last = set.StepToward(target, r.opts.Zab.ID); !p.hasSyncedQuorum(set) {
			return wire.ErrNewConfigNoQuorum
		}
	}
	if !p.allows(&config, wire.PermWrite) {
		return wire.ErrNoAuth
	}
	p.reconfig = &reconfigJob{target: target, answer: p.txn}
	p.reconfig.answer.Changes = nil
	r.opts.Wake(Core)
	return wire.OK
}

func (p *prep) hasSyncedQuorum(set member.Set) bool {
	followers := p.r.node.Followers()
	return set.HasQuorum(func(id uint64) bool {
		return id == p.r.opts.Zab.ID || slices.ContainsFunc(followers, func(f zab.Progress) bool { return f.ID == id && f.Synced })
	})
}

func (p *prep) stepReconfig() {
	r, job := p.r, p.reconfig
	if job == nil || !r.node.Log().MembersSettled() {
		return
	}
	// The connection that asked is gone. A client that resends must not find its own request in the way.
	if s := p.sessions.byID[job.answer.Session]; s == nil || s.generation != job.answer.Generation {
		p.reconfig = nil
		return
	}
	next, last := r.node.Members().StepToward(job.target, r.opts.Zab.ID)
	feasible := p.hasSyncedQuorum(next)
	t := p.begin(txn.Write)
	if last || !feasible {
		p.reconfig, *t = nil, job.answer
	}
	if !feasible {
		p.fail(wire.ErrNewConfigNoQuorum, nil, -1, 0)
		p.emit()
		return
	}
	next.Version = p.nextZxid()
	t.Kind, t.Members = txn.SetMembers, next.Append(nil)
	p.add(zab.ConfigChange(next))
	r.node.Propose(t.Append(nil), 1, true)
	r.opts.Logger.Info("changing the membership", "voters", next.Voters(), "version", txn.Hex(next.Version))
}
