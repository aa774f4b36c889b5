package session

import (
	"maps"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/fifo"
)

const (
	// turnBytes is what one connection may submit before the next has its turn.
	turnBytes = 64 << 10
	// gatherBytes are worth waking the Core for.
	gatherBytes = 4 << 10
	// beatBytes is what one connection may submit in a beat, while some lane is behind.
	beatBytes = 2 << 10
	// A connection with no more than lightWrites, and no more than its floor of them, need not wait in line.
	lightWrites = 16
)

// writes tracks a connection's writes, by sequence number.
type writes struct {
	admitted, submitted, answered uint64

	heldUpTo    uint64 // the Core knows of the held reads below this ordinal
	windowBytes int    // its part of the lane's window
	inLine      bool
	largestData int // the largest value among the queued writes
}

// originsPerSubmission bounds the work that a Submission gives the leader's Core.
const originsPerSubmission = 1024

// submitter sends the Core a lane's hellos, writes and syncs.
//
// Busy connections wait in line for a window that is smaller than the Core's
// own. So the Core has little queued, and a quiet client's write goes straight through.
type submitter struct {
	lane *Lane
	next *Submission

	line     fifo.Queue[*Conn]
	window   int
	inWindow int
	beat     bool // a beat has come since the last submit
	token    uint64
	origins  fifo.Queue[forward.Origin] // they wait for a beat, which spares each handshake a submission
	// postedSinceStep makes further small writes gather until the lane has polled its
	// sockets once more. A lone write never waits, and a thousand wake the Core twice.
	postedSinceStep bool
}

func newSubmitter(l *Lane) submitter {
	const laneTokens = 1 << 48
	return submitter{
		lane:   l,
		window: max(1, l.opts.WindowBytes/min(l.opts.Lanes, 4)),
		token:  l.opts.FirstToken + uint64(l.index)*laneTokens,
	}
}

// submission returns the message that is being filled.
func (s *submitter) submission() *Submission {
	if s.next == nil {
		s.next = s.lane.hub.newSubmission()
	}
	return s.next
}

func (s *submitter) noteAlive(session int64) {
	next := s.submission()
	next.Alive = append(next.Alive, session)
}

func (s *submitter) noteOrigin(c *Conn) {
	origin := forward.Origin{Session: c.caller.Session, Generation: c.generation, Client: c.client.Address}
	s.origins.Push(origin)
}

func (s *submitter) submitOrigins() {
	if s.origins.Len() > 0 {
		next := s.submission()
		room := originsPerSubmission - len(next.Origins)
		next.Origins = append(next.Origins, s.origins.Take(min(room, s.origins.Len()))...)
	}
	s.origins.Trim()
}

// offer submits what a connection has, or puts it in line.
func (s *submitter) offer(c *Conn) {
	l, q := s.lane, &c.queue
	switch {
	case l.serving.Tenure == 0:
	case c.state == attaching && !c.helloSubmitted:
		s.addHello(c)
	case q.unsubmitted == 0:
	case q.writes <= lightWrites && q.writeBytes <= l.budget.floor && !l.hub.auditor.isFull():
		s.addWrites(c, turnBytes, false)
	case !c.writes.inLine:
		c.writes.inLine = true
		s.line.Push(c)
	}
}

// submit serves the line, and posts what has gathered.
//
// While some lane is behind with its notifications, more writes would only
// lengthen its backlog. Each connection in line then gets a few writes a beat.
func (s *submitter) submit() {
	l := s.lane
	if l.hub.lagging.Load() == 0 {
		for s.line.Len() > 0 && s.hasRoom() {
			s.serveFirst(turnBytes)
		}
	} else if s.beat {
		for turns := s.line.Len(); turns > 0 && s.hasRoom(); turns-- {
			s.serveFirst(beatBytes)
		}
	}
	if s.beat || s.origins.Len() >= originsPerSubmission {
		s.submitOrigins()
	}
	s.beat = false
	if s.next != nil && (!s.postedSinceStep || len(s.next.Records) >= gatherBytes) {
		s.post()
	}
}

// endStep posts all that has gathered.
func (s *submitter) endStep() {
	s.submit()
	if s.next != nil {
		s.post()
	}
	s.postedSinceStep = false
}

func (s *submitter) hasRoom() bool {
	return s.inWindow < s.window && s.lane.serving.Tenure != 0 && !s.lane.hub.auditor.isFull()
}

func (s *submitter) serveFirst(limit int) {
	c := s.line.Pop()
	added := s.addWrites(c, limit, true)
	c.writes.inLine = added > 0 && c.queue.unsubmitted > 0
	if c.writes.inLine {
		s.line.Push(c)
	}
}

func (s *submitter) post() {
	if s.lane.view.locked {
		panic("session: a lane submits while it holds the state")
	}
	if ticket, isNew := s.lane.syncs.issue(); isNew {
		s.next.Syncs = ticket
	}
	s.postedSinceStep = true
	s.next.Lane = s.lane.index
	s.next.Tenure = s.lane.serving.Tenure
	s.lane.hub.submissions.Put(s.next)
	s.next = nil
}

func (s *submitter) addHello(c *Conn) {
	if c.token == 0 {
		s.token++
		c.token = s.token
		s.lane.byToken[c.token] = c
	}
	c.helloSubmitted = true
	hello := c.forwardedHello()
	next := s.submission()
	next.Records = hello.Append(next.Records)
	next.Tokens = append(next.Tokens, c.token)
}

// addWrites submits about limit bytes of c's writes, with the reads between them, and returns how many it did.
func (s *submitter) addWrites(c *Conn, limit int, inWindow bool) (added int) {
	q := &c.queue
	if !c.hasWriteToSubmit() {
		return 0
	}
	next := s.submission()
	sender := forward.Sender{Session: c.caller.Session, Generation: c.generation, Acked: c.codec.Acked, Who: c.caller.Who}
	next.Records = sender.Append(next.Records)
	run := HeldRun{Session: c.caller.Session, Generation: c.generation, Who: c.caller.Who}
	for added < limit && c.hasWriteToSubmit() {
		e, request, ordinal := q.nextToSubmit()
		q.markSubmitted(e)
		if e.kind == writeEntry {
			next.Records = forward.AppendWrite(next.Records, e.seq, c.requestID(e), request)
			added += len(request)
			s.noteSubmitted(c, e, inWindow)
		} else if e.kind == readEntry && ordinal >= c.writes.heldUpTo {
			c.writes.heldUpTo = ordinal + 1
			held := next.Held.add(&run, request)
			held.Before = c.writes.submitted + 1
			held.Ordinal = ordinal
			held.ReplyBytes = e.replyBytes
			if stamp := q.takeStamp(ordinal); stamp != nil {
				held.Stamp = *stamp
			}
		}
	}
	next.Records = forward.AppendEnd(next.Records)
	c.recount()
	if run.Reads > 0 {
		next.Held.Runs = append(next.Held.Runs, run)
	}
	if len(next.Records) >= s.lane.opts.BatchBytes {
		s.post()
	}
	return added
}

func (c *Conn) hasWriteToSubmit() bool {
	q := &c.queue
	if q.unsubmitted != 1 || q.len() == 1 {
		return q.unsubmitted > 0
	}
	// A write that must be alone is a fence, so it is the last. It waits for all ahead of it.
	last := &q.entries.Items()[q.len()-1]
	return last.kind != writeEntry || !mustBeAlone(last.op)
}

// requestID is 0 unless the write's result is to be kept for a resend.
func (c *Conn) requestID(e *entry) int64 {
	if c.exactlyOnce {
		return e.id
	}
	return 0
}

func (h *Held) add(run *HeldRun, request []byte) *HeldRead {
	h.Reads = append(h.Reads, HeldRead{})
	h.Requests = append(h.Requests, request...)
	run.Reads++
	run.Bytes += len(request)
	held := &h.Reads[len(h.Reads)-1]
	held.RequestBytes = int32(len(request))
	return held
}

func (s *submitter) noteSubmitted(c *Conn, e *entry, inWindow bool) {
	c.writes.submitted = e.seq
	e.inWindow = inWindow
	if inWindow {
		s.addToWindow(c, e.bodyBytes())
	}
}

func (s *submitter) noteAnswered(c *Conn, e *entry) {
	if e.inWindow {
		s.addToWindow(c, -e.bodyBytes())
	}
}

func (s *submitter) addToWindow(c *Conn, bytes int) {
	c.writes.windowBytes += bytes
	s.inWindow += bytes
}

// forgetIfIdle lets go of a connection that has ended, once its writes have their
// outcomes. Until then they fill the window, and have yet to be audited.
func (s *submitter) forgetIfIdle(c *Conn) {
	if c.writes.answered >= c.writes.submitted {
		s.forget(c)
	}
}

func (s *submitter) forget(c *Conn) {
	s.addToWindow(c, -c.writes.windowBytes)
	if s.lane.bySession[c.caller.Session] == c {
		delete(s.lane.bySession, c.caller.Session)
	}
}

// beginTenure has everything that is unanswered submitted again. All that the last
// leader committed has had its outcome by now.
func (s *submitter) beginTenure() {
	l := s.lane
	maps.DeleteFunc(l.bySession, func(_ int64, c *Conn) bool {
		s.addToWindow(c, -c.writes.windowBytes)
		return c.state != open
	})
	s.origins = fifo.Queue[forward.Origin]{}
	for _, c := range l.conns {
		if c.readOnly {
			c.hangUp()
		}
		if c.state == open {
			s.noteOrigin(c)
		}
		c.helloSubmitted = false
		c.writes.submitted = c.writes.answered
		c.queue.rewind()
		c.markReady()
	}
	l.syncs.askAgain()
}
