package pipeline

import (
	"errors"
	"fmt"
	"time"

	"github.com/paddock/paddock/internal/ensemble/zab"
)

// stopping is a drain in progress.
type stopping struct {
	done      chan<- struct{}
	deadline  time.Time
	wasLeader bool
}

// Drain prepares the replica to stop: it admits no more requests, answers those
// it has, closes its connections, and hands over if it leads. The channel closes
// when that is done, or after timeout. Call it once.
func (r *Replica) Drain(timeout time.Duration) <-chan struct{} {
	done := make(chan struct{})
	r.draining.Store(true)
	r.onCore(func() {
		r.stop = &stopping{done: done, deadline: r.now.Add(timeout)}
		if len(r.node.Members().Voters()) > 1 {
			r.stop.wasLeader = r.node.Role() == zab.Leading
			r.node.Retire()
			r.node.Resign(0, false)
		}
		r.nextBeat = r.now
	})
	return done
}

func (r *Replica) continueStop() {
	s := r.stop
	if s == nil || s.done == nil {
		return
	}
	r.nextBeat = r.now
	if r.term == 0 && r.orphanedFor() > r.opts.Zab.Timeout {
		r.closeConns("stopping with no quorum", func(*Conn) bool { return true })
		s.wasLeader = false
	}
	// The old leader's vote may be needed to elect the new one.
	handedOver := !s.wasLeader || r.node.Role() == zab.Following && r.term != 0
	if handedOver && r.metrics.connections.Load() == 0 || r.now.After(s.deadline) {
		close(s.done)
		s.done = nil
	}
}

// TransferLeadership asks this server, if it leads, to hand over to a voter, or
// with named false to any. The channel gets nil once the handover has begun.
func (r *Replica) TransferLeadership(to uint64, named bool) <-chan error {
	result := make(chan error, 1)
	r.onCore(func() {
		eligible := false
		for _, f := range r.node.Followers() {
			eligible = eligible || f.Synced && r.node.Members().IsVoter(f.ID) && (!named || f.ID == to)
		}
		switch {
		case r.prep == nil:
			result <- errors.New("this server is not the leader")
		case named && to == r.opts.Zab.ID:
			result <- nil
		case !eligible && named:
			result <- fmt.Errorf("server %d is not a synchronised voter", to)
		case !eligible:
			result <- errors.New("no other voter is synchronised")
		default:
			r.node.Resign(to, named)
			result <- nil
		}
	})
	return result
}
