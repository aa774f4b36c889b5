package pipeline

import (
	"slices"
	"time"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// scratch is the reusable memory of whoever is answering requests.
type scratch struct {
	now   time.Time
	req   wire.Request
	reply wire.Reply
	paths []byte
	ahead tree.Lookahead
}

func (r *Replica) scratch() *scratch {
	if s, ok := r.scratches.Get().(*scratch); ok {
		return s
	}
	return new(scratch)
}

func (r *Replica) recycle(s *scratch) {
	if !s.oversized() {
		r.scratches.Put(s)
	}
}

func (s *scratch) oversized() bool {
	const items, names = 4096, 1 << 17 // a few MiB each
	held := cap(s.reply.Names)
	for i := range s.reply.Results {
		held += cap(s.reply.Results[i].Names)
	}
	return cap(s.req.Ops)+cap(s.req.Watches)+cap(s.reply.Results)+cap(s.reply.Entries) > items || held > names
}

// admit decodes requests until the bytes or the room run out, and returns the
// bytes used. It holds the state's read lock and the connection's lock.
func (c *Conn) admit(s *scratch, data []byte) (used int) {
	c.stalled, c.visited = false, 0
	if c.phase == awaitingHello {
		used = c.takeHello(data)
	}
	if c.phase == attaching || c.phase == open && c.r.mode == waiting {
		c.stalled = true
		return used
	}
	c.answerQueued(s, false)
	draining, admitted := c.r.draining.Load(), c.stats.received
	for peeked := 0; c.phase == open && used < len(data); peeked-- {
		if draining || c.stalled || !c.hasQueueRoom() || !c.mayAnswer(0) {
			c.stalled = true
			break
		}
		n, ok, err := c.codec.Decode(data[used:], &s.req)
		if used += n; err != nil {
			c.refuse(err)
		}
		if !ok {
			break
		}
		c.stats.received++
		c.reservedIn = 0
		if c.dispatch(s); peeked <= 0 && used < len(data) {
			s.ahead.Reset()
			peeked = c.codec.PeekReads(data[used:], tree.LookaheadPaths, s.ahead.Expect)
			s.ahead.Resolve(c.r.state.Tree)
		}
	}
	s.ahead.Reset()
	if c.stats.received != admitted {
		c.active, c.progressedAt = true, time.Time{}
	}
	return used
}

func (c *Conn) refuse(err error) {
	c.r.warn("closing a connection", "client", c.client.Address, "reason", err)
	c.r.metrics.dropped.Add(1)
	c.hangUp()
}

// dispatch answers a request at once if nothing is ahead of it, or else queues it.
func (c *Conn) dispatch(s *scratch) {
	req := &s.req
	kind := c.classify(req)
	mayBeHuge := req.Op == wire.OpGetChildren || req.Op == wire.OpMultiRead
	if kind == localEntry && c.queue.len() == 0 && !mayBeHuge && !c.r.pressed() {
		c.answer(s)
		if c.unsent() >= floorBytes {
			c.recharge()
		}
		return
	}
	e := entry{id: req.ID, at: int64(s.now.Sub(c.opened)), kind: kind, op: req.Op, refusal: req.Refusal, hangup: req.Hangup}
	if kind == writeEntry {
		c.seq++
		e.seq = c.seq
		c.largestWrite = max(c.largestWrite, largestData(req))
	} else {
		e.reply = int32(min(c.expectedReply(s, req), wire.MaxReplyBytes))
	}
	switch req.Op {
	case wire.OpAuth, wire.OpSASL, wire.OpReconfig, wire.OpCloseSession:
		c.fenced = true // what follows depends on the outcome
	default:
		c.fenced = req.Hangup
	}
	c.queue.push(e, req)
	if c.queue.len() == 1 {
		c.answerQueued(s, false)
	}
}

func largestData(req *wire.Request) int {
	largest := len(req.Data)
	for i := range req.Ops {
		largest = max(largest, len(req.Ops[i].Data))
	}
	return largest
}

// classify says how a request is answered, and refuses what this connection may not ask.
func (c *Conn) classify(req *wire.Request) entryKind {
	kind := localEntry
	switch {
	case req.Refusal != wire.OK:
		return localEntry
	case len(c.r.opts.RequiredSchemes) > 0 && !c.mayAsk(req.Op):
		req.Refusal, req.Hangup = wire.ErrAuthRequired, true
		return localEntry
	case req.Op.IsWrite():
		if !c.alreadyApplied(req) {
			kind = writeEntry
		}
	case req.Op == wire.OpSync || req.Flags&wire.FlagLinearizable != 0 || c.isAhead(req):
		kind = syncEntry
	}
	if c.readOnly && kind != localEntry {
		if req.Op != wire.OpCloseSession {
			req.Refusal = wire.ErrReadOnly
		}
		return localEntry
	}
	return kind
}

func (c *Conn) mayAsk(op wire.Op) bool {
	return op == wire.OpAuth || op == wire.OpSASL || op == wire.OpCloseSession ||
		slices.ContainsFunc(c.r.opts.RequiredSchemes, c.who.Has)
}

// alreadyApplied reports whether req is a resend from before the session's last applied write.
func (c *Conn) alreadyApplied(req *wire.Request) bool { return req.ID <= c.lastWriteID && req.ID > 0 }

// answerQueued answers the requests ahead of the first write. With force, that
// write is about to be applied: they cannot wait for room, and the write's own
// commit confirms the leader for any sync among them.
func (c *Conn) answerQueued(s *scratch, force bool) {
	if q := &c.queue; q.len() == 0 || q.first().kind == writeEntry {
		return
	} else if q.len() > 1 {
		defer s.ahead.Reset() // the paths move when the queue does
	}
	for q, peeked := &c.queue, 0; q.len() > 0 && c.phase == open; peeked-- {
		e := q.first()
		if e.kind == writeEntry || !force && e.kind == syncEntry && (e.seq == 0 || e.seq > c.r.syncDone) {
			return
		}
		if !force && !c.mayAnswer(int(e.reply)) {
			c.stalled = true
			return
		}
		if peeked <= 0 && q.len() > 1 {
			s.ahead.Reset()
			peeked = q.peekPaths(tree.LookaheadPaths, s.ahead.Expect)
			s.ahead.Resolve(c.r.state.Tree)
		}
		popped, body := q.pop()
		c.progressedAt = time.Time{} // its wait so far was not its own doing
		if popped.refusal == wire.OK {
			wire.DecodeRequestBody(body, &s.req)
		}
		s.req.ID, s.req.Op, s.req.Refusal, s.req.Hangup = popped.id, popped.op, popped.refusal, popped.hangup
		if popped.reply >= floorBytes {
			c.charged += int(popped.reply) // ahead of making it, so that others cannot decide on the same room
			c.r.buffered.Add(int64(popped.reply))
		}
		if c.answer(s); c.unsent() >= floorBytes || popped.reply >= floorBytes {
			c.recharge()
		}
		// Others' writes have made the replies far larger than the room reserved for them.
		if force && c.unsent() > maxQueuedBytes && c.r.above(ruinLevel) {
			c.overflow()
		}
	}
}

// answer carries out s.req, which needs no leader.
func (c *Conn) answer(s *scratch) {
	req, reply := &s.req, &s.reply
	reply.Reset(req.Op)
	reply.Zxid = c.r.state.Zxid
	hangup := req.Hangup
	switch {
	case req.Refusal != wire.OK:
		reply.Err, req.Path = req.Refusal, nil
	case req.Op.IsRead():
		if reply.Err = wire.ErrReadOvertaken; !c.alreadyApplied(req) {
			reply.Err = c.read(s, req, reply)
		}
		c.stats.reads++
	case req.Op == wire.OpCloseSession && c.readOnly:
		hangup = true
	case req.Op.IsWrite():
		c.repeatResult(req, reply)
	default:
		reply.Err, hangup = c.control(req, reply)
	}
	if reply.ID = req.ID; reply.Err != wire.OK && reply.Path == nil {
		reply.Path = req.Path
	}
	c.stats.lastOp, c.stats.lastID, c.stats.lastZxid = req.Op, req.ID, reply.Zxid
	if c.send(reply); hangup {
		c.hangUp()
	}
}

// repeatResult answers a resent write as it was answered the first time.
func (c *Conn) repeatResult(req *wire.Request, reply *wire.Reply) {
	var kept []byte
	if session := c.r.state.Session(c.session); session != nil {
		kept = session.Result(req.ID)
	}
	if kept == nil || wire.DecodeReplyBody(kept, reply) != nil || reply.Op != req.Op {
		reply.Reset(req.Op)
		reply.Zxid, reply.Err = c.r.state.Zxid, wire.ErrResultLost
	}
}

// control carries out the requests that concern the connection and not the tree.
func (c *Conn) control(req *wire.Request, reply *wire.Reply) (err wire.Code, hangup bool) {
	switch req.Op {
	case wire.OpSync:
		reply.Path = req.Path
	case wire.OpAuth:
		return c.authenticate(req)
	case wire.OpSASL:
		return c.stepSASL(req, reply)
	case wire.OpWhoAmI:
		reply.Identities = c.who.WhoAmI()
	case wire.OpSetWatches:
		err = c.restoreWatches(req)
		return err, err != wire.OK
	case wire.OpCheckWatches, wire.OpRemoveWatches:
		err = c.findWatch(req)
	case wire.OpOpenStream:
		err = c.openStream(req)
	case wire.OpCloseStream:
		c.closeStream(req.Stream)
	}
	return err, false
}
