package sim

import (
	"bytes"
	"slices"

	"github.com/paddock/paddock/wire"
)

// takeReply checks one reply or event against the model.
func (c *client) takeReply(reply *wire.Reply) {
	w, conn := c.w, c.conn
	if w.trace != nil {
		w.tracef("%v gets %v %d at %#x: %v %v %s", c, reply.Op, reply.ID, reply.Zxid, reply.Err, reply.Event, reply.Path)
	}
	switch {
	case reply.Zxid > w.ledger.commit:
		w.failf("%v is shown %#x, which is not committed", c, reply.Zxid)
	case reply.Op == wire.OpNotification:
		c.takeNotification(reply)
		return
	case reply.Op == wire.OpStreamEvent:
		c.takeStreamEvent(reply)
		return
	case len(conn.awaited) == 0 || reply.Op != conn.awaited[0].Op || conn.awaited[0].ID != 0 && reply.ID != conn.awaited[0].ID:
		w.failf("%v gets the reply to %v %d, but awaits %v", c, reply.Op, reply.ID, conn.awaited)
	}
	o := conn.awaited[0]
	if conn.awaited = conn.awaited[1:]; o.ID != 0 {
		c.acked, c.unanswered = o.ID, c.unanswered[1:]
	}
	overtaken := o.ID != 0 && o.ID <= conn.lastWriteID
	if fresh := o.Op.IsWrite() && !overtaken; fresh && reply.Zxid <= c.lastZxid || !o.Op.IsWrite() && reply.Zxid < c.lastZxid {
		w.failf("%v has seen %#x, but %v is answered at %#x", c, c.lastZxid, o, reply.Zxid)
	}
	if o.Op == wire.OpSetWatches {
		c.watchesRestored(reply.Zxid)
	}
	c.checkNotified(reply.Zxid)
	c.lastZxid = max(c.lastZxid, reply.Zxid)
	if o.Op.IsWrite() {
		c.takeResult(o, reply, overtaken)
	} else {
		c.takeAnswer(o, reply, overtaken)
	}
}

func (c *client) takeResult(o *op, reply *wire.Reply, repeated bool) {
	w := c.w
	if reply.Zxid != o.want.Zxid || !sameReply(reply, &o.want) {
		w.failf("%v gets\n%+v, want\n%+v", o, reply, o.want)
	}
	if w.counts[writes]++; repeated {
		w.counts[repeatedResults]++
	}
	if w.healed && o.sentAt >= w.length && c.healedWrites < progressWrites {
		c.healedWrites++
		c.healedZxid = reply.Zxid
	}
	if o.Op == wire.OpCloseSession {
		c.endSession()
	}
}

func (c *client) takeAnswer(o *op, reply *wire.Reply, overtaken bool) {
	w, want := c.w, wire.Reply{Op: o.Op}
	if o.Op == wire.OpSync || o.Flags&wire.FlagLinearizable != 0 {
		if w.counts[syncs]++; reply.Zxid < o.floor {
			w.failf("%v is answered at %#x, but %#x was applied before it was sent", o, reply.Zxid, o.floor)
		}
		w.model.extendLease(c.session, o.sentAt)
	}
	switch {
	case o.Op == wire.OpSync:
		want.Path = o.Path
	case o.Op == wire.OpOpenStream && c.stream.cursor < 0:
		c.stream.cursor = reply.Zxid
	case o.Op.IsRead() && overtaken:
		want.Err = wire.ErrReadOvertaken
	case o.Op.IsRead():
		w.counts[reads]++
		w.model.read(&o.Request, reply.Zxid, &want)
		c.noteWatch(o, reply)
	}
	if !sameReply(reply, &want) {
		w.failf("%v gets\n%+v, want\n%+v", o, reply, want)
	}
}

func sameReply(got, want *wire.Reply) bool {
	if got.Err != wire.OK || want.Err != wire.OK {
		return got.Err == want.Err && (want.Op != wire.OpMulti || got.Index == want.Index)
	}
	return got.Op == want.Op && got.HasStat == want.HasStat && (!want.HasStat || got.Stat == want.Stat) && got.Count == want.Count &&
		bytes.Equal(got.Path, want.Path) && bytes.Equal(got.Data, want.Data) && slices.EqualFunc(got.Names, want.Names, bytes.Equal) &&
		slices.EqualFunc(got.Results, want.Results, func(a, b wire.Reply) bool { return sameReply(&a, &b) })
}
