package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/paddock/paddock/internal/ensemble/zab"
)

// TransferLeadership asks this server, if it leads, to hand over to a voter, or
// with named false to any. The channel gets nil once the handover has begun.
func (r *Replica) TransferLeadership(to uint64, named bool) <-chan error {
	result := make(chan error, 1)
	r.core.calls.Put(func() { result <- r.core.transferLeadership(to, named) })
	return result
}

func (c *core) transferLeadership(to uint64, named bool) error {
	eligible := slices.ContainsFunc(c.node.Followers(), func(f zab.Progress) bool {
		return f.Synced && c.node.Members().IsVoter(f.ID) && (!named || f.ID == to)
	})
	switch {
	case c.prep == nil:
		return ErrNotLeader
	case named && to == c.opts.Zab.ID:
		return nil
	case !eligible && named:
		return fmt.Errorf("server %d is not a synchronised voter", to)
	case !eligible:
		return errors.New("no other voter is synchronised")
	}
	c.node.Resign(to, named)
	return nil
}
