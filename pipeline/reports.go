package pipeline

import (
	"cmp"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/znode/txn"
)

// reported is what a leader has learnt from one follower's reports.
type reported struct {
	shortage diskLevel
	// The last zxid at which its digest was the leader's, and the first since then at which it was not.
	agreesAt, differsAt int64
}

// report tells the leader which of a follower's sessions are alive, and what state it has.
func (c *core) report() {
	report := forward.Report{
		Shortage: uint8(c.shortage),
		Zxid:     c.state.Zxid,
		Digest:   c.state.Digest(),
		Alive:    c.forwarder.alive,
	}
	c.node.ForwardPromptly(report.Encode())
	c.forwarder.alive = c.forwarder.alive[:0]
}

func (c *core) takeReport(from uint64, body []byte) {
	report, ok := forward.DecodeReport(body)
	if !ok || c.prep == nil {
		return
	}
	c.prep.sessions.clock.noteReport(c.now, from)
	c.prep.renew(c.now, report.Alive)

	r := c.reported[from]
	r.shortage = min(diskLevel(report.Shortage), diskExhausted)
	switch own, isKnown := c.digests.at(report.Zxid); {
	case !isKnown:
	case own == report.Digest:
		r.agreesAt = report.Zxid
		r.differsAt = 0
	default:
		r.differsAt = cmp.Or(r.differsAt, report.Zxid)
		c.raiseDigestAlarm(from, report.Zxid)
		if c.quorumAgreesAt(r.differsAt) {
			c.node.Differs(from, report.Zxid)
		}
	}
	c.reported[from] = r
}

func (c *core) raiseDigestAlarm(follower uint64, zxid int64) {
	const message = "replicas differ: a follower's state does not match the leader's"
	c.metrics.digestMismatches.Add(1)
	c.warnings.Alarm(message, "follower", follower, "zxid", txn.Hex(zxid))
}

// quorumAgreesAt reports whether a quorum has had the leader's state at zxid or later.
// Until then a difference may be the leader's own fault, and the follower's copy the good one.
func (c *core) quorumAgreesAt(zxid int64) bool {
	return c.node.Members().HasQuorum(func(id uint64) bool {
		return id == c.opts.Zab.ID || c.reported[id].agreesAt >= zxid
	})
}

// followersShortage returns the lowest level at which the followers that have joined can
// make a quorum with the leader. While they are too few, it is that of the fullest.
func (c *core) followersShortage() diskLevel {
	var fullest diskLevel
	for _, r := range c.reported {
		fullest = max(fullest, r.shortage)
	}
	for level := range fullest {
		hasRoom := func(id uint64) bool {
			return id == c.opts.Zab.ID || c.node.HasJoined(id) && c.reported[id].shortage <= level
		}
		if c.node.Members().HasQuorum(hasRoom) {
			return level
		}
	}
	return fullest
}
