package session

import (
	"github.com/paddock/paddock/internal/znode/read"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// visitsPerTurn ends the turn of a connection whose reads are costly, however small their replies.
const visitsPerTurn = 10_000

// admit settles what it can of the queue, and then decodes requests until the
// bytes or the room run out. It returns the bytes used.
func (c *Conn) admit(data []byte) (used int) {
	l := c.lane
	c.in.blocked = false
	if c.state == awaitingHello {
		used = c.takeHello(data)
	}
	if c.state == attaching || c.state == open && l.serving.Tenure == 0 && !c.readOnly {
		c.in.blocked = true
		return used
	}
	c.settleQueued()
	used += c.decodeRequests(data[used:])
	l.work -= itemCost * l.view.unlock()
	return used
}

func (c *Conn) decodeRequests(data []byte) (used int) {
	v := &c.lane.view
	for peeked := 0; c.state == open && used < len(data); peeked-- {
		if c.in.blocked || !c.mayAdmit() {
			c.in.blocked = true
			break
		}
		n, ok, err := c.codec.Decode(data[used:], &v.request)
		used += n
		if err != nil {
			c.refuse(err)
		}
		if !ok {
			break
		}
		c.noteRequest()
		c.sampleRead(&v.request)
		if c.lane.meter.IsSampleDue() {
			c.lane.meter.Sample(&v.request, c.client.Address.Addr())
		}
		if c.isPlainRead(&v.request) {
			c.answerPlainRead(&v.request)
		} else {
			c.dispatch(&v.request)
		}
		if peeked <= 0 && v.locked && used < len(data) {
			v.reader.Ahead.Reset()
			peeked = c.codec.PeekReads(data[used:], tree.LookaheadPaths, v.reader.Ahead.Expect)
			v.reader.Ahead.Resolve(v.shared.Tree)
		}
	}
	return used
}

func (c *Conn) noteRequest() {
	c.active = true
	c.in.reserved = 0
	c.use.Requests++
	c.stats.Received++
	c.lane.stats.Received++
	c.lane.work -= itemCost
}

func (c *Conn) mayAdmit() bool {
	q, budget := &c.queue, &c.lane.budget
	switch {
	case c.lane.serving.Stopping || q.fenced || c.deferred.endsConnection:
		return false
	case q.len() >= maxQueuedRequests || q.cost() >= maxQueuedBytes:
		return false
	case c.in.reserved > 0:
		// The request has its room already.
	case q.len() > 0 && q.cost()+q.len()*entryBytes >= budget.floor && !budget.hasRoom(requestAccount):
		return false // the queue drains by itself, and that brings another turn
	}
	return c.mayGoOn()
}

// mayGoOn reports whether the turn may make another reply.
func (c *Conn) mayGoOn() bool {
	if c.lane.view.reader.Visited >= visitsPerTurn {
		c.markBusy()
		return false
	}
	return c.replyBytes() < maxUnsentBytes
}

// isPlainRead picks out the commonest request, a read of one node with nothing in
// its way. dispatch would give the same answer, in a third more time.
func (c *Conn) isPlainRead(req *wire.Request) bool {
	l := c.lane
	return (req.Op == wire.OpGetData || req.Op == wire.OpExists) &&
		req.Flags&^wire.FlagStat == 0 &&
		req.Refusal == wire.OK &&
		c.unanswered() == 0 &&
		!c.isResend(req) &&
		len(l.opts.RequiredSchemes) == 0 &&
		l.budget.isAmple(replyAccount) &&
		l.view.mayAnswer(c) &&
		(l.view.shared.Zxid == l.delivery.cursor || !c.followsCursor())
}

func (c *Conn) answerPlainRead(req *wire.Request) {
	v := &c.lane.view
	v.reply.Reset(req.Op)
	v.reply.ID = req.ID
	v.reply.Zxid = v.shared.Zxid
	v.reader.Answer(v.shared.State, &c.caller, req, &v.reply)
	c.noteReply(&v.reply)
	c.send(&v.reply)
}

// dispatch answers a request at once if nothing is in its way, or else queues it.
func (c *Conn) dispatch(req *wire.Request) {
	l := c.lane
	kind, needsSync := c.classify(req)
	isFree := kind != writeEntry && !needsSync && c.queue.len() == 0 && !isListing(req.Op) && !isAuthentication(req.Op)
	if isFree && l.budget.isAmple(replyAccount) && l.view.mayAnswer(c) {
		c.answerFromState(req, nil)
		return
	}
	var e entry // filled in place: copying a literal stalls the processor
	e.id = req.ID
	e.kind = kind
	e.op = req.Op
	e.refusal = req.Refusal
	e.hangup = req.Hangup
	e.hasEffect = hasEffect(req)
	e.admittedAt = int64(l.now.Sub(c.opened))
	if needsSync {
		e.ticket = l.syncs.add(c)
	}
	var kept *wire.Reply
	var isWide bool
	switch kind {
	case writeEntry:
		c.numberWrite(&e, req)
	case readEntry:
		kept, isWide = c.prepareRead(&e, req)
	case controlEntry:
		e.replyBytes = read.ReplyOverhead
	}
	c.queue.fenced = isWide || isFence(req, kind) // the Core must never be left to make a wide listing
	c.queue.push(&e, req, kept)
	if c.queue.len() == 1 {
		c.settleQueued()
	}
}

func (c *Conn) numberWrite(e *entry, req *wire.Request) {
	w := &c.writes
	if c.queue.writes == 0 {
		w.largestData = 0
	}
	w.largestData = max(w.largestData, len(req.Data))
	for i := range req.Ops {
		w.largestData = max(w.largestData, len(req.Ops[i].Data))
	}
	w.admitted++
	e.seq = w.admitted
}

// prepareRead sets aside room for the reply to a read that must wait. If it is
// behind a write, and small, it is answered now. That reply is returned, to be
// kept: it will do for as long as its node does not change.
func (c *Conn) prepareRead(e *entry, req *wire.Request) (kept *wire.Reply, isWide bool) {
	l, v := c.lane, &c.lane.view
	st := v.lock(c)
	mayKeep := c.queue.writes > 0 && read.DependsOnOneNode(req.Op)
	if !mayKeep || isListing(req.Op) {
		estimate := v.reader.Estimate(st, &c.caller, req, c.largestDataAhead())
		e.replyBytes = int32(estimate.Bytes)
		isWide = estimate.Names > l.opts.Bounds.ListingNames
		if !mayKeep || isWide || estimate.Bytes > l.budget.floor {
			return nil, isWide
		}
	}
	v.reply.Reset(req.Op)
	node := v.reader.Answer(st, &c.caller, req, &v.reply)
	size := read.ContentBytes(&v.reply) + len(v.reply.ACL)
	e.replyBytes = int32(size)
	if req.Op == wire.OpGetData {
		e.replyBytes = int32(max(size, c.writes.largestData))
	}
	if size > l.budget.floor || node == 0 {
		return nil, false
	}
	c.queue.stampNext(st.Stamp(node))
	return &v.reply, false
}

// largestDataAhead returns how large the connection's own queued writes may make a value.
func (c *Conn) largestDataAhead() int {
	if c.queue.writes == 0 {
		return 0
	}
	return c.writes.largestData
}
