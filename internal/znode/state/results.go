package state

import (
	"cmp"
	"slices"

	"github.com/paddock/paddock/wire"
)

const (
	// maxResultBytes bounds what a session keeps, beside its newest result.
	maxResultBytes = 8 << 20

	// While all sessions together keep over crowdedBytes, each that writes is cut to crowdedShare.
	crowdedBytes = 128 << 20
	crowdedShare = 256 << 10
	// Past fullBytes it is cut to fullShare, and no larger result is kept, or many
	// sessions with a share each would have no bound.
	fullBytes = 192 << 20
	fullShare = 1 << 10
	// While all queues together have over spareBytes of unused room, each that writes gives its own back.
	spareBytes = 64 << 20

	resultEntryBytes = 16
	// A queue with less room than this is not worth shrinking.
	smallQueueBytes = 4 << 10
)

// resultTotals is what the queues of all sessions add up to. Only live is the
// same on every server, so only it may decide which results stay.
type resultTotals struct{ live, room int }

func (t *resultTotals) add(q *resultQueue)    { t.live, t.room = t.live+q.liveBytes(), t.room+q.room() }
func (t *resultTotals) remove(q *resultQueue) { t.live, t.room = t.live-q.liveBytes(), t.room-q.room() }

// keep adds the result of request id to q, and drops those up to acked.
func (t *resultTotals) keep(q *resultQueue, acked, id int64, reply *wire.Reply) {
	bound := maxResultBytes
	if t.live > crowdedBytes {
		if bound = crowdedShare; t.live > fullBytes {
			bound = fullShare
		}
	}
	thrifty := t.room-t.live > spareBytes
	t.remove(q)
	q.makeRoom(acked, id, bound, thrifty)
	if bodies := wire.AppendReplyBody(q.bodies, reply); bound != fullShare || len(bodies)-len(q.bodies) <= fullShare {
		q.push(id, bodies)
	}
	t.add(q)
}

// resultQueue holds results by rising request id. The live ones are
// entries[head:], and slide to the front once the dropped ones outweigh them.
type resultQueue struct {
	bodies  []byte
	entries []resultEntry
	head    int
	// sparse counts the pushes since the queue last used much of its room.
	sparse int
}

type resultEntry struct {
	id  int64
	end int // in bodies
}

func (q *resultQueue) start(i int) int {
	if i == 0 {
		return 0
	}
	return q.entries[i-1].end
}

func (q *resultQueue) liveBytes() int {
	return len(q.bodies) - q.start(q.head) + (len(q.entries)-q.head)*resultEntryBytes
}

func (q *resultQueue) room() int { return cap(q.bodies) + cap(q.entries)*resultEntryBytes }

func (q *resultQueue) find(id int64) []byte {
	i, found := slices.BinarySearchFunc(q.entries[q.head:], id, func(e resultEntry, id int64) int { return cmp.Compare(e.id, id) })
	if !found {
		return nil
	}
	return q.body(q.head + i)
}

func (q *resultQueue) body(i int) []byte {
	end := q.entries[i].end
	return q.bodies[q.start(i):end:end]
}

func (q *resultQueue) all(yield func(int64, []byte) bool) {
	for i := q.head; i < len(q.entries) && yield(q.entries[i].id, q.body(i)); i++ {
	}
}

// makeRoom drops what is acknowledged or over the bound. It also drops results
// from next on, which only a client that reuses ids has, so that ids keep rising.
func (q *resultQueue) makeRoom(acked, next int64, bound int, thrifty bool) {
	for n := len(q.entries); n > q.head && q.entries[n-1].id >= next; n-- {
		q.entries, q.bodies = q.entries[:n-1], q.bodies[:q.start(n-1)]
	}
	for q.head < len(q.entries) && (q.entries[q.head].id <= acked || q.liveBytes() > bound) {
		q.head++
	}
	live, dropped, room := q.liveBytes(), q.start(q.head), q.room()
	if q.sparse++; room <= smallQueueBytes || live > room/16 {
		q.sparse = 0
	}
	// The wait is longer than a burst takes to refill the queue, so that steady
	// bursts do not allocate.
	shrink := q.sparse > room/(16*resultEntryBytes) || room > 8*bound || thrifty && room > max(smallQueueBytes, 4*live)
	if !shrink && dropped+q.head*resultEntryBytes <= live {
		return
	}
	bodies, entries := q.bodies[:0], q.entries[:0]
	if shrink {
		bodies, entries, q.sparse = nil, nil, 0
	}
	for _, e := range q.entries[q.head:] {
		entries = append(entries, resultEntry{e.id, e.end - dropped})
	}
	q.bodies, q.entries, q.head = append(bodies, q.bodies[dropped:]...), entries, 0
}

// push records a result that has been appended to q.bodies.
func (q *resultQueue) push(id int64, bodies []byte) {
	q.bodies, q.entries = bodies, append(q.entries, resultEntry{id, len(bodies)})
}
