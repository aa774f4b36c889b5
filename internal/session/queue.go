package session

import (
	"unsafe"

	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/wire"
)

// entryKind says what settles a request.
type entryKind uint8

const (
	writeEntry   entryKind = iota // its outcome
	readEntry                     // a look at the state
	controlEntry                  // its turn alone: it concerns only the connection, or is refused
)

// entry is a request that waits to be settled.
type entry struct {
	id         int64
	seq        uint64 // a write's
	ticket     uint64 // of the sync that must come first, if any
	admittedAt int64  // in nanoseconds since the connection opened

	requestBytes int32
	keptBytes    int32
	replyBytes   int32 // expected
	refusal      wire.Code

	kind      entryKind
	op        wire.Op
	hangup    bool
	hasEffect bool // on the connection's watches or streams
	inWindow  bool // a submitted write that counts against the lane's window
}

const entryBytes = int(unsafe.Sizeof(entry{}))

func (e *entry) bodyBytes() int { return int(e.requestBytes + e.keptBytes) }

// stampedRead has the stamp of the node behind an entry's kept reply.
type stampedRead struct {
	ordinal uint64
	stamp   tree.Stamp
}

// queue holds a connection's unsettled requests, in order.
type queue struct {
	entries fifo.Queue[entry]
	bodies  fifo.Queue[byte]        // each entry's request in the native encoding, and then its kept reply
	stamps  fifo.Queue[stampedRead] // of the kept replies that the Core has not been told of
	popped  uint64                  // the ordinal of the first entry
	// fenced says that nothing may be admitted behind the last entry until it is settled.
	fenced bool
	// awaitsListing says that the only entry is in line for the lane's wide listings.
	awaitsListing bool

	// The first so many entries, with so many bytes of bodies, have been submitted.
	submitted, submittedBytes int

	writes, writeBytes int
	unsubmitted        int // writes
	replyBytes         int // expected
}

func (q *queue) len() int { return q.entries.Len() }

func (q *queue) first() *entry { return q.entries.First() }

// cost is what counts towards the connection's own limit.
func (q *queue) cost() int { return q.bodies.Len() + q.replyBytes }

// footprint counts expected replies only while a write may force them out.
func (q *queue) footprint() int {
	bytes := q.bodies.Len() + q.len()*entryBytes
	if q.writes > 0 {
		bytes += q.replyBytes
	}
	return bytes
}

// push copies the request, and the reply to keep if there is one.
func (q *queue) push(e *entry, req *wire.Request, kept *wire.Reply) {
	if e.refusal == wire.OK {
		e.requestBytes = int32(q.bodies.Extend(func(b []byte) []byte { return wire.AppendRequestBody(b, req) }))
	}
	if kept != nil {
		e.keptBytes = int32(q.bodies.Extend(func(b []byte) []byte { return appendKept(b, kept) }))
	}
	q.entries.Push(*e)
	q.replyBytes += int(e.replyBytes)
	if e.kind == writeEntry {
		q.writes++
		q.writeBytes += e.bodyBytes()
		q.unsubmitted++
	}
}

// pop removes the first entry. What it returns is valid until the next push.
func (q *queue) pop() (e *entry, request, kept []byte) {
	e = &q.entries.Take(1)[0]
	body := q.bodies.Take(e.bodyBytes())
	if e.keptBytes > 0 {
		q.takeStamp(q.popped)
	}
	q.popped++
	q.fenced = q.fenced && q.len() > 0
	q.replyBytes -= int(e.replyBytes)
	if q.submitted > 0 {
		q.submitted--
		q.submittedBytes -= len(body)
	} else if e.kind == writeEntry {
		q.unsubmitted-- // it was submitted before a rewind
	}
	if e.kind == writeEntry {
		q.writes--
		q.writeBytes -= len(body)
	}
	return e, body[:e.requestBytes], body[e.requestBytes:]
}

// stampNext gives a stamp to the entry that is about to be pushed.
func (q *queue) stampNext(stamp tree.Stamp) {
	q.stamps.Push(stampedRead{q.popped + uint64(q.len()), stamp})
}

// takeStamp returns an entry's stamp, once, or nil. Entries must be asked for in order.
func (q *queue) takeStamp(ordinal uint64) *tree.Stamp {
	if q.stamps.Len() == 0 || q.stamps.First().ordinal != ordinal {
		return nil
	}
	return &q.stamps.Take(1)[0].stamp
}

func (q *queue) firstRequest() []byte { return q.bodies.Items()[:q.first().requestBytes] }

// nextToSubmit returns the first entry that has not been submitted, and its ordinal.
func (q *queue) nextToSubmit() (e *entry, request []byte, ordinal uint64) {
	e = &q.entries.Items()[q.submitted]
	return e, q.bodies.Items()[q.submittedBytes:][:e.requestBytes], q.popped + uint64(q.submitted)
}

func (q *queue) markSubmitted(e *entry) {
	q.submitted++
	q.submittedBytes += e.bodyBytes()
	if e.kind == writeEntry {
		q.unsubmitted--
	}
}

// rewind makes everything count as not submitted.
func (q *queue) rewind() {
	q.submitted = 0
	q.submittedBytes = 0
	q.unsubmitted = q.writes
	for i := range q.entries.Items() {
		q.entries.Items()[i].inWindow = false
	}
}

// peekPaths passes expect the paths of up to limit requests ahead of the first write, and returns how many it saw.
func (q *queue) peekPaths(limit int, expect func(path []byte)) (seen int) {
	entries, bodies := q.entries.Items(), q.bodies.Items()
	for ; seen < min(limit, len(entries)) && entries[seen].kind != writeEntry; seen++ {
		expect(wire.PathOfRequestBody(bodies[:entries[seen].requestBytes]))
		bodies = bodies[entries[seen].bodyBytes():]
	}
	return seen
}

func (q *queue) trim() {
	q.entries.Trim()
	q.bodies.Trim()
	q.stamps.Trim()
}

// decode fills req from an entry and its request.
func (e *entry) decode(request []byte, req *wire.Request) {
	if e.refusal == wire.OK {
		wire.DecodeRequestBody(request, req)
	}
	req.ID = e.id
	req.Op = e.op
	req.Refusal = e.refusal
	req.Hangup = e.hangup
}
