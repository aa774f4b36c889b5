package pipeline

import (
	"slices"
	"unsafe"

	"github.com/paddock/paddock/wire"
)

type entryKind uint8

const (
	localEntry entryKind = iota // answered here, once it is first
	writeEntry                  // answered when its transaction is applied
	syncEntry                   // answered here, once the leader has confirmed its ticket
)

// entry is a request that waits its turn.
type entry struct {
	id      int64
	seq     uint64 // a write's sequence number, or a sync's ticket once it has one
	at      int64  // when it was admitted, in nanoseconds since the connection opened
	size    int32  // of its body
	reply   int32  // the expected size of its reply
	refusal wire.Code
	kind    entryKind
	op      wire.Op
	hangup  bool
}

const entryBytes = int(unsafe.Sizeof(entry{}))

// queue holds a connection's unanswered requests, in order. Writes stay until
// they are applied, so that they can go to a new leader.
type queue struct {
	entries  []entry
	bodies   []byte // in the native encoding, back to back
	head     int
	bodyHead int
	// Entries before next have been looked at for forwarding.
	next, bodyNext int

	cost        int // bodies plus expected replies
	replies     int
	writes      int
	unforwarded int
}

func (q *queue) len() int { return len(q.entries) - q.head }

// footprint counts expected replies only while a write may force them out.
func (q *queue) footprint() int {
	bytes := cap(q.bodies) + cap(q.entries)*entryBytes
	if q.writes > 0 {
		bytes += q.replies
	}
	return bytes
}

func (q *queue) push(e entry, req *wire.Request) {
	if q.head > q.len() {
		q.compact()
	}
	if e.refusal == wire.OK {
		start := len(q.bodies)
		q.bodies = wire.AppendRequestBody(q.bodies, req)
		e.size = int32(len(q.bodies) - start)
	}
	q.entries = append(q.entries, e)
	q.cost += int(e.size + e.reply)
	q.replies += int(e.reply)
	if e.kind == writeEntry {
		q.writes++
	}
	if e.kind != localEntry {
		q.unforwarded++
	}
}

func (q *queue) compact() {
	q.entries = q.entries[:copy(q.entries, q.entries[q.head:])]
	q.bodies = q.bodies[:copy(q.bodies, q.bodies[q.bodyHead:])]
	q.next, q.bodyNext = q.next-q.head, q.bodyNext-q.bodyHead
	q.head, q.bodyHead = 0, 0
}

// trim gives back the room that an earlier burst took.
func (q *queue) trim() {
	if q.len() == 0 {
		*q = queue{}
	} else if q.footprint() > 4*q.cost+q.len()*entryBytes+floorBytes {
		q.compact()
		q.entries, q.bodies = slices.Clone(q.entries), slices.Clone(q.bodies)
	}
}

func (q *queue) first() *entry { return &q.entries[q.head] }

// pop removes the first entry. Its body is valid until the next push.
func (q *queue) pop() (entry, []byte) {
	e := q.entries[q.head]
	body := q.bodies[q.bodyHead : q.bodyHead+int(e.size)]
	q.head++
	q.bodyHead += int(e.size)
	q.cost -= int(e.size + e.reply)
	q.replies -= int(e.reply)
	if e.kind == writeEntry {
		q.writes--
	}
	if q.next < q.head {
		q.next, q.bodyNext = q.head, q.bodyHead
		if e.kind != localEntry {
			q.unforwarded--
		}
	}
	return e, body
}

// peekPaths passes expect the paths of up to limit requests ahead of the first
// write, and returns how many requests it saw.
func (q *queue) peekPaths(limit int, expect func(path []byte)) (seen int) {
	bodies := q.bodies[q.bodyHead:]
	for ; seen < min(limit, q.len()) && q.entries[q.head+seen].kind != writeEntry; seen++ {
		size := q.entries[q.head+seen].size
		expect(wire.PathOfRequestBody(bodies[:size]))
		bodies = bodies[size:]
	}
	return seen
}

// nextToForward returns the next write or sync that the leader has not been told of.
func (q *queue) nextToForward() (*entry, []byte) {
	for {
		e := &q.entries[q.next]
		q.next++
		q.bodyNext += int(e.size)
		if e.kind != localEntry {
			q.unforwarded--
			return e, q.bodies[q.bodyNext-int(e.size) : q.bodyNext]
		}
	}
}

// rewind makes everything count as not forwarded.
func (q *queue) rewind() {
	q.next, q.bodyNext, q.unforwarded = q.head, q.bodyHead, 0
	for _, e := range q.entries[q.head:] {
		if e.kind != localEntry {
			q.unforwarded++
		}
	}
}
