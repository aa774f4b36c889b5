package pipeline

import (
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
	c := r.core
	done := make(chan struct{})
	c.draining.Store(true)
	c.calls.Put(func() { c.beginStop(done, timeout) })
	return done
}

// Draining reports whether Drain has been called.
func (r *Replica) Draining() bool { return r.core.draining.Load() }

func (c *core) beginStop(done chan<- struct{}, timeout time.Duration) {
	c.stop = &stopping{done: done, deadline: c.now.Add(timeout)}
	if len(c.node.Members().Voters()) > 1 {
		c.stop.wasLeader = c.node.Role() == zab.Leading
		c.node.Retire()
		c.node.Resign(0, false)
	}
	c.serving.Stopping = true
	c.nextBeat = c.now // which tells the lanes
}

func (c *core) continueStop() {
	s := c.stop
	if s == nil {
		return
	}
	hasLeader := c.serving.Tenure != 0
	if !hasLeader && c.orphanedFor() > c.opts.Zab.Timeout {
		s.wasLeader = false // there is nobody to hand over to
	}
	// The old leader's vote may be needed to elect the new one.
	handedOver := !s.wasLeader || hasLeader && c.node.Role() == zab.Following
	isDrained := handedOver && c.hub.Stats().Connections == 0
	if isDrained || c.now.After(s.deadline) {
		close(s.done)
		c.stop = nil
	}
}
