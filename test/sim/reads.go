package sim

import "github.com/paddock/paddock/wire"

func (c *client) takeRead(o *op, reply *wire.Reply) {
	w := c.w
	c.conn.checkRead(o, reply)
	c.noteWatch(o, reply)
	w.counts[reads]++
	w.countIf(reply.Err == wire.ErrNoAuth, deniedReads)
	w.countIf(c.watchless, watchlessReads)
	w.countIf(o.Op == wire.OpGetACL && reply.ACL != nil, aclReads)
	if next := c.conn.nextWrite(); next != nil {
		w.countIf(next.Op == wire.OpCloseSession && o.Op == wire.OpGetEphemerals && len(reply.Names) > 0, readsBeforeClose)
		c.conn.countHeldRead(o, reply, next)
	}
}

// checkRead requires the model's answer at the reply's zxid. That zxid must precede the
// session's next write, and lie in the time in which this connection held the session.
func (c *conn) checkRead(o *op, reply *wire.Reply) {
	w := c.w
	if next := c.nextWrite(); next != nil && next.want.Zxid != 0 && next.want.Zxid <= reply.Zxid {
		w.failf("%v is answered at %#x, and so sees the later %v at %#x", o, reply.Zxid, next, next.want.Zxid)
	}
	if h := w.model.sessions[c.session].holderAt(reply.Zxid); h.conn != c {
		w.failf("%v is answered at %#x, but the session left its connection at %#x", o, reply.Zxid, h.from)
	}
	var want wire.Reply
	w.model.read(&o.Request, caller{c.session, c.who}, reply.Zxid, &want)
	c.expect(o, reply, &want)
}

// countHeldRead counts a read whose subject others changed between the writes before and after it.
func (c *conn) countHeldRead(o *op, reply *wire.Reply, next *op) {
	w := c.w
	if c.wroteAt == 0 || next.sentAt > c.wroteHeardAt {
		return
	}
	w.counts[heldReads]++
	w.countIf(reply.Err == wire.ErrNoNode, heldMisses)
	w.countIf(o.Op == wire.OpGetEphemerals, heldEphemerals)
	path := o.Path
	if o.Op == wire.OpMultiRead {
		path = o.Ops[0].Path
	}
	for _, v := range after(w.model.versions[string(path)], c.wroteAt) {
		if v.zxid >= next.want.Zxid {
			return
		}
		w.counts[contendedReads]++
		w.countIf(v.setsACL(), contendedACLs)
		w.countIf(v.event == wire.NodeCreated, contendedMisses)
		w.countIf(o.Op == wire.OpMultiRead, contendedMultiReads)
		w.countIf(o.Op == wire.OpCountDescendants, contendedCounts)
	}
}
