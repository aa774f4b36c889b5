package session

import (
	"fmt"
	"time"

	"github.com/paddock/paddock/wire"
)

const overflowMessage = "closing a connection whose reads have outgrown their room"

// takeOutcomes settles requests. It runs ahead of the cursor, which is what lets
// a connection that watches nothing have its replies during a storm of notifications.
func (l *Lane) takeOutcomes(a *Applied) {
	var c *Conn
	audit := auditJob{batch: a.Batch}
	replies := a.replies
	for i := range a.Outcomes {
		o := &a.Outcomes[i]
		reply := replies[:o.replyBytes]
		replies = replies[o.replyBytes:]
		if o.Kind == Greeted {
			l.takeGreeting(o, a.Zxid)
			c = nil
			continue
		}
		if c == nil || c.caller.Session != o.Session {
			c = l.bySession[o.Session]
		}
		if c == nil || c.generation != o.Generation {
			continue
		}
		if o.Kind == Written && l.opts.Audit != nil {
			audit.add(c, o.Seq)
		}
		c.takeOutcome(o, reply)
	}
	l.hub.auditor.add(audit)
}

func (c *Conn) takeOutcome(o *Outcome, reply []byte) {
	switch o.Kind {
	case Written:
		c.takeWritten(o, reply)
	case Reread:
		c.takeReread(o, reply)
	case Overflowed:
		c.drop(overflowMessage)
	case Closing:
		// An expiring session must not go on reading while its ephemerals vanish.
		if c.queue.len() == 0 || c.queue.first().op != wire.OpCloseSession {
			c.hangUp()
		}
	case Ended:
		c.hangUp()
		c.lane.submitter.forget(c)
	}
}

func (c *Conn) takeWritten(o *Outcome, kept []byte) {
	l := c.lane
	c.writes.answered = o.Seq
	c.writes.submitted = max(c.writes.submitted, o.Seq)
	for c.state == open && c.queue.first().kind != writeEntry {
		c.settleHeld(o.Prev, nil)
	}
	if c.state != open {
		l.submitter.forgetIfIdle(c)
		return
	}
	e, request, _ := c.queue.pop()
	if e.seq != o.Seq {
		panic(fmt.Sprintf("session: session %#x awaits write %d, but %d was applied", o.Session, e.seq, o.Seq))
	}
	l.submitter.noteAnswered(c, e)
	c.noteWrite(l.now.Sub(c.opened) - time.Duration(e.admittedAt))
	if c.stats.lastLatency >= l.opts.SlowRequest {
		c.noteIfSlow(e, request, true)
	}

	a := answer{reply: &l.view.reply}
	decodeKept(kept, a.reply)
	a.reply.ID = e.id
	a.hangup = e.op == wire.OpCloseSession && a.reply.Err == wire.OK
	c.settle(&a)
	c.markReady()
}

// takeReread does nothing if the lane has settled the read by itself meanwhile.
func (c *Conn) takeReread(o *Outcome, kept []byte) {
	for c.state == open && c.queue.popped < o.Ordinal {
		c.settleHeld(o.Prev, nil)
	}
	if c.state == open && c.queue.popped == o.Ordinal {
		c.out.surplus += max(0, len(kept)-int(c.queue.first().replyBytes))
		c.settleHeld(o.Prev, kept)
		if c.lane.hub.IsTooMuchSurplus(c.out.surplus, 0) {
			c.drop(overflowMessage)
		}
	}
}

// settleHeld settles the first entry, which a later write has overtaken, as of
// zxid. It cannot wait for room. The write's own commit confirms the leader for any sync.
func (c *Conn) settleHeld(zxid int64, reread []byte) {
	v := &c.lane.view
	e, request, kept := c.queue.pop()
	a := answer{reply: &v.reply}
	if e.kind == controlEntry {
		e.decode(request, &v.request)
		c.beginAnswer(&a, &v.request, zxid)
		c.control(&v.request, &a)
		c.settle(&a)
		return
	}
	if reread != nil {
		kept = reread
	}
	decodeKept(kept, a.reply)
	a.reply.ID = e.id
	a.reply.Zxid = zxid
	if e.hasEffect {
		a.effect = &v.request
		e.decode(request, a.effect)
	}
	c.settle(&a)
}
