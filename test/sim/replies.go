package sim

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/wire"
)

// takeReply checks one reply or event against the model.
func (c *client) takeReply(conn *conn, reply *wire.Reply) {
	w := c.w
	if w.trace != nil {
		w.tracef("%v gets %v %d at %#x: %v %v %s", c, reply.Op, reply.ID, reply.Zxid, reply.Err, reply.Event, reply.Path)
	}
	switch {
	case reply.Zxid > w.ledger.commit:
		w.failf("%v is shown %#x, which is not committed", c, reply.Zxid)
	case conn != c.conn:
		conn.takeLateReply(reply)
	case reply.Op == wire.OpNotification:
		c.takeNotification(reply)
	case reply.Op == wire.OpStreamEvent:
		c.takeStreamEvent(reply)
	default:
		c.takeResponse(conn.answered(reply), reply)
	}
}

// answered returns the request that reply answers, which must be the oldest.
func (c *conn) answered(reply *wire.Reply) *op {
	if len(c.awaited) == 0 || !c.awaited[0].answeredBy(reply) {
		c.w.failf("%v gets the reply to %v %d, but awaits %v", c.client, reply.Op, reply.ID, c.awaited)
	}
	o := c.awaited[0]
	c.awaited = c.awaited[1:]
	return o
}

func (o *op) answeredBy(reply *wire.Reply) bool {
	return reply.Op == o.Op && (o.ID == 0 || reply.ID == o.ID)
}

// takeLateReply checks the reads that a server answers on a connection which the client has left.
func (c *conn) takeLateReply(reply *wire.Reply) {
	if reply.Op == wire.OpNotification || reply.Op == wire.OpStreamEvent {
		return
	}
	switch o := c.answered(reply); {
	case o.Op == wire.OpAuth:
		c.who = c.who.with(o.user)
	case o.Op.IsRead() && !c.overtaken(o):
		c.w.counts[lateReads]++
		c.checkRead(o, reply)
	}
}

func (c *client) takeResponse(o *op, reply *wire.Reply) {
	w, conn := c.w, c.conn
	if o.ID != 0 {
		c.acked = o.ID
		c.unanswered = c.unanswered[1:]
	}
	switch {
	case o.Op == wire.OpAuth && !c.native:
		// ZooKeeper's protocol gives this reply no zxid.
	case o.Op.IsWrite() && conn.overtaken(o):
		// A repeated result has the zxid of the original.
		w.counts[repeatedResults]++
		c.lastZxid = max(c.lastZxid, reply.Zxid)
	default:
		c.checkOrder(o, reply.Zxid)
	}
	switch {
	case o.Op.IsWrite():
		c.takeResult(o, reply)
	case o.Op.IsRead() && conn.overtaken(o):
		conn.expect(o, reply, &wire.Reply{Err: wire.ErrReadOvertaken})
	case o.Op.IsRead():
		c.takeRead(o, reply)
	default:
		c.takeControl(o, reply)
	}
}

// checkOrder places a reply at zxid among all else that the connection is shown.
func (c *client) checkOrder(o *op, zxid int64) {
	w, conn := c.w, c.conn
	if zxid < c.lastZxid || zxid == c.lastZxid && o.Op.IsWrite() {
		w.failf("%v has seen %#x, but %v is answered at %#x", c, c.lastZxid, o, zxid)
	}
	// These are answered between two notifications of one transaction too, and then must not claim all of it.
	showsNothing := o.Op == wire.OpPing || o.Op == wire.OpAuth
	if zxid < conn.shown && !showsNothing {
		w.failf("%v hears of %#x ahead of the reply to %v at %#x", c, conn.shown, o, zxid)
	}
	c.checkNotified(zxid)
	c.lastZxid = zxid
	conn.shown = max(conn.shown, zxid)
	if o.Op.IsWrite() {
		conn.wroteAt = zxid
		conn.wroteHeardAt = w.now
	}
	if o.Op == wire.OpSync || o.Flags&wire.FlagLinearizable != 0 {
		w.counts[syncs]++
		if zxid < o.floor {
			w.failf("%v is answered at %#x, but %#x was applied before it was sent", o, zxid, o.floor)
		}
		w.model.extendLease(c.session, o.sentAt+w.leaseLength(conn.timeout))
	}
}

func (c *client) takeResult(o *op, reply *wire.Reply) {
	w := c.w
	if reply.Zxid != o.want.Zxid || !sameReply(reply, &o.want) {
		w.failf("%v gets\n%+v, want\n%+v", o, reply, o.want)
	}
	w.counts[writes]++
	w.countIf(reply.Err == wire.ErrNoAuth, deniedWrites)
	if w.healed && o.sentAt >= w.length && c.healedWrites < progressWrites {
		c.healedWrites++
		c.healedZxid = reply.Zxid
	}
	if o.Op == wire.OpCloseSession {
		c.endSession()
	}
}

// takeControl checks the requests that concern the connection and not the tree.
func (c *client) takeControl(o *op, reply *wire.Reply) {
	want := wire.Reply{Op: o.Op}
	switch o.Op {
	case wire.OpSync:
		want.Path = o.Path
	case wire.OpAuth:
		c.takeAuth(o.user, reply.Zxid)
	case wire.OpSetWatches:
		c.watchesRestored(o.Zxid, reply.Zxid)
	case wire.OpCheckWatches, wire.OpRemoveWatches:
		want.Err = c.findWatches(&o.Request)
	case wire.OpOpenStream:
		c.streamOpened(reply.Zxid)
	}
	c.conn.expect(o, reply, &want)
}

func (c *client) takeAuth(u user, zxid int64) {
	conn := c.conn
	c.w.countIf(conn.wroteAt != 0 && !conn.who.has(u) && conn.nextWrite() != nil, pipelinedAuths)
	conn.who = conn.who.with(u)
	if c.native {
		conn.watching.who = conn.who
		conn.streaming.grant(zxid, conn.who)
	}
}

func (c *conn) expect(o *op, got, want *wire.Reply) {
	if !sameReply(got, want) {
		c.w.failf("%v gets\n%+v, want\n%+v", o, got, want)
	}
}

func sameReply(got, want *wire.Reply) bool {
	if got.Err != wire.OK || want.Err != wire.OK {
		return got.Err == want.Err && (want.Op != wire.OpMulti || got.Index == want.Index)
	}
	return got.Op == want.Op &&
		got.HasStat == want.HasStat &&
		(!want.HasStat || got.Stat == want.Stat) &&
		got.Count == want.Count &&
		bytes.Equal(got.Path, want.Path) &&
		bytes.Equal(got.Data, want.Data) &&
		bytes.Equal(got.ACL, want.ACL) &&
		slices.EqualFunc(got.Names, want.Names, bytes.Equal) &&
		slices.EqualFunc(got.Results, want.Results, func(a, b wire.Reply) bool { return sameReply(&a, &b) })
}
