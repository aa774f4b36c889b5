package session

import (
	"github.com/paddock/paddock/internal/znode/read"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// answer is a request that is settled and not yet finished.
type answer struct {
	reply *wire.Reply
	// effect is the request, if it acts on the connection's watches or streams.
	effect *wire.Request
	answerDetails
}

// answerDetails are what an answer needs beside its reply and its request.
type answerDetails struct {
	missed  []byte        // of a setWatches, as read.Reader.Missed returned it
	listing *read.Listing // has the reply's names
	hangup  bool
	silent  bool // hang up in place of the reply
}

// settleQueued answers the requests ahead of the first write, as far as syncs and room allow.
func (c *Conn) settleQueued() {
	q, v := &c.queue, &c.lane.view
	if q.len() > 1 {
		defer v.reader.Ahead.Reset() // the paths move when the queue grows
	}
	for peeked := 0; c.state == open && q.len() > 0 && c.isDue(q.first()); peeked-- {
		if peeked <= 0 && q.len() > 1 {
			v.reader.Ahead.Reset()
			peeked = q.peekPaths(tree.LookaheadPaths, v.reader.Ahead.Expect)
			v.reader.Ahead.Resolve(v.shared.Tree)
		}
		if !c.settleFirst() {
			c.in.blocked = true
			return
		}
	}
}

// isDue reports whether the first entry waits for nothing but room.
func (c *Conn) isDue(e *entry) bool {
	switch {
	case e.kind == writeEntry || e.ticket > c.lane.syncs.completed:
		return false
	case isAuthentication(e.op) && c.deferred.answers.Len() > 0:
		return false // a new identity must not apply to the notifications ahead of its reply
	}
	return c.lane.view.mayAnswer(c)
}

// settleFirst answers the first entry from the state, if there is room for its reply.
func (c *Conn) settleFirst() (settled bool) {
	l, v := c.lane, &c.lane.view
	// A listing that has been gathered waits for nothing more, since others wait for it.
	listing := l.listings.take(c)
	if listing == nil && (c.queue.awaitsListing || !c.mayGoOn()) {
		return false
	}
	e, req := c.queue.first(), &v.request
	e.decode(c.queue.firstRequest(), req)
	if listing == nil && e.kind == readEntry && !c.mayReadNow(req) {
		return false
	}
	if e.op == wire.OpSASL && !c.mayAnswerSASL(req) {
		return false
	}
	_, request, _ := c.queue.pop()
	c.noteIfSlow(e, request, true)
	c.answerFromState(req, listing)
	return true
}

// mayReadNow reports whether the first entry can be answered in this turn. If not, it is put in line.
func (c *Conn) mayReadNow(req *wire.Request) bool {
	l := c.lane
	if !isListing(req.Op) && l.budget.isAmple(replyAccount) {
		return true
	}
	estimate := l.view.reader.Estimate(l.view.lock(c), &c.caller, req, 0)
	if l.listings.isNeeded(c, req, estimate) {
		l.listings.enqueue(c)
		return false
	}
	return c.replyBytes()+estimate.Bytes <= l.budget.floor || l.budget.claim(c, replyAccount)
}

// answerFromState settles a request as of now. listing, if set, has been gathered for it.
func (c *Conn) answerFromState(req *wire.Request, listing *read.Listing) {
	v := &c.lane.view
	st := v.lock(c)
	var a answer
	c.beginAnswer(&a, req, st.Zxid)
	switch {
	case req.Refusal != wire.OK || req.Op == wire.OpAddWatch:
		c.control(req, &a)
	case req.Op == wire.OpSetWatches:
		a.missed = v.reader.Missed(st, &c.caller, req)
	case req.Op.IsRead():
		v.reader.OmitNames = listing != nil
		v.reader.Answer(st, &c.caller, req, a.reply)
		v.reader.OmitNames = false
		a.listing = listing
		if listing != nil && a.reply.Err == wire.OK && listing.Bytes() > wire.MaxReplyBytes {
			a.reply.Err = v.reader.TooLarge(req)
		}
	case req.Op.IsWrite() && !c.readOnly:
		repeatResult(st.Session(c.caller.Session).Result(req.ID), a.reply)
	default:
		c.control(req, &a)
	}
	c.settle(&a)
}

func (c *Conn) beginAnswer(a *answer, req *wire.Request, zxid int64) {
	a.reply = &c.lane.view.reply
	a.reply.Reset(req.Op)
	a.reply.ID = req.ID
	a.reply.Zxid = zxid
	a.hangup = req.Hangup
	if hasEffect(req) {
		a.effect = req
	}
}

// repeatResult answers a resent write as it was answered the first time.
func repeatResult(kept []byte, reply *wire.Reply) {
	op := reply.Op
	id, zxid := reply.ID, reply.Zxid
	if kept == nil || wire.DecodeReplyBody(kept, reply) != nil || reply.Op != op {
		reply.Reset(op)
		reply.Zxid = zxid
		reply.Err = wire.ErrResultLost
	}
	reply.ID = id
}

// control settles a request that needs nothing of the state.
func (c *Conn) control(req *wire.Request, a *answer) {
	reply := a.reply
	switch {
	case req.Refusal != wire.OK:
		reply.Err = req.Refusal
	case req.Op == wire.OpSync:
		reply.Path = req.Path
	case req.Op == wire.OpWhoAmI:
		reply.Identities = c.caller.Who.WhoAmI()
	case req.Op == wire.OpAuth:
		reply.Err = c.authenticate(req)
		a.silent = reply.Err == wire.ErrBadArguments // a client would give up at an error, and not try its next server
		a.hangup = reply.Err != wire.OK
	case req.Op == wire.OpSASL:
		reply.Err = c.stepSASL(req, reply)
		a.hangup = reply.Err != wire.OK
	}
	if (req.Op == wire.OpPing || isAuthentication(req.Op)) && c.followsCursor() && c.deferred.answers.Len() == 0 {
		reply.Zxid = c.lane.delivery.earliestZxid(reply)
	}
}

// settle finishes an answer now, or once the cursor has reached its zxid.
func (c *Conn) settle(a *answer) {
	delivery := &c.lane.delivery
	isBound := a.effect != nil || a.listing != nil || c.followsCursor()
	if c.deferred.answers.Len() > 0 || isBound && a.reply.Zxid > delivery.cursor {
		c.deferAnswer(a)
	} else {
		c.finish(a)
	}
}

func (c *Conn) followsCursor() bool { return c.isWatching() || c.isRecipient }

func (c *Conn) isWatching() bool {
	paths, _ := c.watcher.Paths()
	return paths > 0 || len(c.streams.all) > 0
}

// finish carries out an answer's effect, and queues its reply.
func (c *Conn) finish(a *answer) {
	reply := a.reply
	if a.listing != nil {
		c.lane.listings.finish(reply)
	}
	if req := a.effect; req != nil {
		if err := c.takeEffect(req, a); err != wire.OK {
			reply.Err = err
			reply.Path = req.Path
			a.hangup = req.Op == wire.OpSetWatches // its client would go on as if it had them
		}
	}
	if isAuthentication(reply.Op) {
		c.watchesAs = c.caller.Who
	}
	if !a.silent {
		c.noteReply(reply)
		c.send(reply)
	}
	if a.hangup {
		c.hangUp()
	}
}

func (c *Conn) takeEffect(req *wire.Request, a *answer) wire.Code {
	watches := &c.lane.watches
	switch req.Op {
	case wire.OpSetWatches:
		return watches.restore(c, req, a.missed)
	case wire.OpCheckWatches, wire.OpRemoveWatches:
		return watches.checkOrRemove(c, req)
	case wire.OpOpenStream:
		return c.openStream(req)
	case wire.OpCloseStream:
		c.closeStream(req.Stream)
		return wire.OK
	}
	return watches.addFor(c, req, a.reply.Err)
}
