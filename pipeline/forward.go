package pipeline

import (
	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/session"
)

// forwarder gathers, on a follower, what its lanes have for the leader.
type forwarder struct {
	records []byte
	alive   []int64
}

func (f *forwarder) send(node *zab.Node) {
	if len(f.records) > 0 {
		node.Forward(f.records)
		f.records = nil // the node keeps it
	}
}

// takeSubmission passes a lane's writes to the leader's prep, here or on another server.
func (c *core) takeSubmission(s *session.Submission) {
	c.final.routes.hold(&s.Held)
	c.renew(s.Alive)
	if s.Tenure == 0 || s.Tenure != c.serving.Tenure {
		c.hub.Recycle(s)
		return
	}
	c.final.routes.expectHellos(s.Lane, s.Tokens)
	if s.Syncs > 0 {
		c.commit.awaitSync(c.laneSync(s.Lane, s.Syncs))
	}
	if c.prep != nil && len(s.Records) > 0 {
		c.intake.add(message{from: c.opts.Zab.ID, records: s.Records, owner: s})
		return
	}
	c.forwarder.records = append(c.forwarder.records, s.Records...)
	c.hub.Recycle(s)
	if len(c.forwarder.records) >= c.opts.BatchBytes {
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

// report tells the leader which of a follower's sessions are alive, and what state it has.
func (c *core) report() {
	report := forward.Report{
		ShortOfSpace: c.shortOfSpace,
		Zxid:         c.state.Zxid,
		Digest:       c.state.Digest(),
		Alive:        c.forwarder.alive,
	}
	c.node.Forward(report.Encode())
	c.forwarder.alive = c.forwarder.alive[:0]
}

// takeForward takes, on the leader, what a follower has sent.
func (c *core) takeForward(f zab.Forward) {
	switch {
	case f.Lost:
		c.intake.drop(f.From)
	case forward.IsReport(f.Body):
		c.takeReport(f.From, f.Body)
	case c.intake.bytesFrom(f.From)+len(f.Body) > maxForwardedBytes:
		c.dropPeer(f.From, "it has forwarded more than the leader will hold")
	default:
		c.intake.add(message{from: f.From, records: f.Body})
	}
}

func (c *core) takeReport(from uint64, body []byte) {
	report, ok := forward.DecodeReport(body)
	if !ok || c.prep == nil {
		return
	}
	c.followersShort[from] = report.ShortOfSpace
	c.prep.renew(c.now, report.Alive)
	if c.digests.contradicts(report.Zxid, report.Digest) {
		c.alarmOfDigest(from, report.Zxid)
		c.node.Differs(from, report.Zxid)
	}
}
