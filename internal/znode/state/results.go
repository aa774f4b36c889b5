package state

import (
	"cmp"
	"slices"

	"github.com/paddock/paddock/wire"
)

const (
	// maxResultBytes bounds what a session keeps, beside its newest result.
	maxResultBytes = 8 << 20

	// While all sessions together keep over softTotalBytes, each that writes is cut to softShareBytes.
	softTotalBytes = 128 << 20
	softShareBytes = 256 << 10
	// Past hardTotalBytes it is cut to hardShareBytes and keeps no larger result.
	// Otherwise many sessions with one large result each would have no bound.
	hardTotalBytes = 192 << 20
	hardShareBytes = 1 << 10
	// While all queues together have over maxUnusedBytes of unused room, each that writes frees its own.
	maxUnusedBytes = 64 << 20

	resultEntryBytes = 16
	// A queue with less room than this is not worth shrinking.
	smallQueueBytes = 4 << 10
)

// resultTotals is what the queues of all sessions add up to. Only live is the
// same on every server, so only it may decide which results stay.
type resultTotals struct{ live, room int }

func (t *resultTotals) add(q *resultQueue) {
	t.live += q.liveBytes()
	t.room += q.room()
}

func (t *resultTotals) remove(q *resultQueue) {
	t.live -= q.liveBytes()
	t.room -= q.room()
}

// sessionBound returns how many bytes a session that writes now may keep.
func (t *resultTotals) sessionBound() int {
	switch {
	case t.live > hardTotalBytes:
		return hardShareBytes
	case t.live > softTotalBytes:
		return softShareBytes
	}
	return maxResultBytes
}

// keep adds the result of request id to q, and drops those up to acked.
func (t *resultTotals) keep(q *resultQueue, acked, id int64, reply *wire.Reply) {
	bound := t.sessionBound()
	freeUnused := t.room-t.live > maxUnusedBytes
	t.remove(q)
	q.makeRoom(acked, id, bound, freeUnused)
	bodies := wire.AppendReplyBody(q.bodies, reply)
	if bound != hardShareBytes || len(bodies)-len(q.bodies) <= hardShareBytes {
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
	// shared says that a frozen session may read both buffers. The queue can still
	// append to them, but must not overwrite what they hold.
	shared bool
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
	byID := func(e resultEntry, id int64) int { return cmp.Compare(e.id, id) }
	i, found := slices.BinarySearchFunc(q.entries[q.head:], id, byID)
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
	for i := q.head; i < len(q.entries); i++ {
		if !yield(q.entries[i].id, q.body(i)) {
			return
		}
	}
}

// makeRoom drops what is acknowledged or over the bound. It also drops results
// from next on, which only a client that reuses ids has, so that ids keep rising.
func (q *resultQueue) makeRoom(acked, next int64, bound int, freeUnused bool) {
	for n := len(q.entries); n > q.head && q.entries[n-1].id >= next; n-- {
		q.dropNewest()
	}
	for q.head < len(q.entries) && (q.entries[q.head].id <= acked || q.liveBytes() > bound) {
		q.head++
	}
	live, room := q.liveBytes(), q.room()
	q.sparse++
	if room <= smallQueueBytes || live > room/16 {
		q.sparse = 0
	}
	// A sparse queue waits longer than a burst takes to refill it, so that steady
	// bursts do not allocate.
	longSparse := q.sparse > room/(16*resultEntryBytes)
	mostlyUnused := room > max(smallQueueBytes, 4*live)
	dropped := q.start(q.head) + q.head*resultEntryBytes
	switch {
	case longSparse || room > 8*bound || freeUnused && mostlyUnused:
		q.sparse = 0
		q.moveLive(nil, nil)
	case dropped <= live:
		// Sliding would copy more than it frees.
	case q.shared:
		q.moveLive(nil, nil)
	default:
		q.moveLive(q.bodies[:0], q.entries[:0])
	}
}

func (q *resultQueue) dropNewest() {
	if q.shared {
		// The next push would overwrite the dropped result.
		q.bodies = slices.Clone(q.bodies)
		q.entries = slices.Clone(q.entries)
		q.shared = false
	}
	newest := len(q.entries) - 1
	q.bodies = q.bodies[:q.start(newest)]
	q.entries = q.entries[:newest]
}

// moveLive moves the live results to the front of these buffers, which the queue then owns.
func (q *resultQueue) moveLive(bodies []byte, entries []resultEntry) {
	dropped := q.start(q.head)
	for _, e := range q.entries[q.head:] {
		entries = append(entries, resultEntry{e.id, e.end - dropped})
	}
	q.bodies = append(bodies, q.bodies[dropped:]...)
	q.entries = entries
	q.head = 0
	q.shared = false
}

// push records a result that has been appended to q.bodies.
func (q *resultQueue) push(id int64, bodies []byte) {
	q.bodies = bodies
	q.entries = append(q.entries, resultEntry{id, len(bodies)})
}
