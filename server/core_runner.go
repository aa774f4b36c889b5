package server

import (
	"sync"
	"time"

	"github.com/paddock/paddock/internal/ensemble/peer"
	"github.com/paddock/paddock/pipeline"
)

// coreRunner runs the Core's steps one at a time: on the Core's own goroutine, or
// on a lane or the log writer that brings it a little work, which saves a wake-up.
type coreRunner struct {
	wanted signal
	fail   func(error)

	mu      sync.Mutex        // held for each step
	replica *pipeline.Replica // nil while the Core must not run
}

// run is the Core's own goroutine.
func (c *coreRunner) run(replica *pipeline.Replica, peers *network, stopped <-chan struct{}) {
	beats := time.NewTicker(replica.Beat())
	defer beats.Stop()
	c.setReplica(replica)
	defer c.setReplica(nil)
	var event *peer.Event
	for c.deliverAndStep(peers, event) {
		event = nil
		select {
		case <-c.wanted:
		case <-beats.C:
		case first := <-peers.events:
			event = &first
		case <-stopped:
			return
		}
	}
}

func (c *coreRunner) setReplica(replica *pipeline.Replica) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replica = replica
}

// deliverAndStep gives the Core first, if there is one, and the events behind it.
func (c *coreRunner) deliverAndStep(peers *network, first *peer.Event) (alive bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.replica == nil {
		return false
	}
	if first != nil {
		peers.deliver(c.replica, *first)
	}
	for range len(peers.events) {
		peers.deliver(c.replica, <-peers.events)
	}
	c.step()
	return true
}

// runOrWake runs one step on the caller's goroutine, unless another is under way.
func (c *coreRunner) runOrWake() {
	if !c.mu.TryLock() {
		c.wanted.raise()
		return
	}
	defer c.mu.Unlock()
	if c.replica != nil {
		c.step()
	}
}

func (c *coreRunner) step() {
	more, err := c.replica.Step(pipeline.Core)
	if err != nil {
		c.replica = nil
		c.fail(err)
	}
	if more {
		c.wanted.raise()
	}
}
