package pipeline

import (
	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/session"
)

// forwarder gathers, on a follower, what its lanes have for the leader.
type forwarder struct {
	// hellos go ahead of the writes, or a client that connects again could lose its session while it waits.
	hellos []byte
	writes []byte
	alive  []int64
}

func (f *forwarder) add(s *session.Submission) {
	if len(s.Tokens) > 0 {
		f.hellos, f.writes = forward.SplitHellos(s.Records, f.hellos, f.writes)
	} else {
		f.writes = append(f.writes, s.Records...)
	}
}

// send gives the buffers to the node, which keeps them.
func (f *forwarder) send(node *zab.Node) {
	if len(f.hellos) > 0 {
		node.ForwardPromptly(f.hellos)
	}
	if len(f.writes) > 0 {
		node.Forward(f.writes)
	}
	f.hellos, f.writes = nil, nil
}

// takeSubmission passes a lane's writes to the leader's prep, here or on another server.
func (c *core) takeSubmission(s *session.Submission) {
	c.final.routes.hold(&s.Held)
	c.renew(s.Alive)
	if s.Tenure == 0 || s.Tenure != c.serving.Tenure {
		c.hub.Recycle(s)
		return
	}
	c.noteOrigins(s.Origins)
	c.final.routes.expectHellos(s.Lane, s.Tokens)
	if s.Syncs > 0 {
		c.commit.awaitSync(c.laneSync(s.Lane, s.Syncs))
	}
	if c.prep != nil && len(s.Records) > 0 {
		c.intake.add(message{from: c.opts.Zab.ID, records: s.Records, owner: s})
		return
	}
	c.forwarder.add(s)
	c.hub.Recycle(s)
	if len(c.forwarder.hellos)+len(c.forwarder.writes) >= c.opts.BatchBytes {
		c.forwarder.send(c.node)
	}
}

// laneSync returns what tells a lane that its syncs are complete. A lane asks again by itself in a new tenure.
func (c *core) laneSync(lane int, ticket uint64) func(confirmed bool) {
	return func(confirmed bool) {
		if confirmed {
			a := c.news()
			a.Synced = ticket
			c.hub.Post(lane, a)
		}
	}
}

func (c *core) renew(sessions []int64) {
	if c.prep != nil {
		c.prep.renew(c.now, sessions)
	} else if c.serving.Tenure != 0 {
		c.forwarder.alive = append(c.forwarder.alive, sessions...)
	}
}

// requestSyncs asks the leader once for all the syncs just taken. Their
// sessions are renewed first, which is what lets a sync serve as a lease.
func (c *core) requestSyncs() {
	if len(c.forwarder.alive) > 0 {
		c.report()
	}
	c.commit.requestSync()
}

// takeForward takes, on the leader, what a follower has sent.
func (c *core) takeForward(f zab.Forward) {
	switch {
	case f.Lost:
		c.intake.drop(f.From)
		delete(c.reported, f.From)
		if c.prep != nil {
			c.prep.sessions.clock.forget(f.From)
		}
	case forward.IsReport(f.Body):
		c.takeReport(f.From, f.Body)
	case forward.IsOrigins(f.Body):
		if c.prep != nil {
			c.prep.noteOrigins(f.From, forward.DecodeOrigins(f.Body))
		}
	case c.intake.bytesFrom(f.From)+len(f.Body) > maxForwardedBytes:
		c.dropPeer(f.From, "it has forwarded more than the leader will hold")
	default:
		c.intake.add(message{from: f.From, records: f.Body})
	}
}
