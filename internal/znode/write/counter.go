package write

import (
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// raiseCounter does at once what creating and deleting enough children would. It never lowers the counter.
// It returns no Stat, since the caller need not have READ.
func (p *Planner) raiseCounter(req *wire.Request) wire.Code {
	var n node
	err := p.existing(req.Path, wire.PermCreate, &n)
	switch {
	case err != wire.OK:
		return err
	case req.Version < 0:
		return wire.ErrBadArguments
	case n.lifetime == txn.Ephemeral:
		return wire.ErrNoChildrenForEphemerals
	}
	n.counter = max(n.counter, req.Version)
	p.pending.put(req.Path, &n)
	p.add(txn.Change{Op: wire.OpRaiseCounter, Path: req.Path, ACL: n.acl, Version: n.counter})
	return wire.OK
}
