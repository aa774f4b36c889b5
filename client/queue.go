package client

import "github.com/paddock/paddock/wire"

const (
	firstRingSlots = 16
	// keptBodyBytes is the largest buffer that a free slot keeps for its next request.
	keptBodyBytes = 4 << 10
)

// call is an unanswered request.
type call struct {
	handler Handler
	body    []byte // a native request body, or a ZooKeeper frame
	cost    int
	xid     int32 // in ZooKeeper's protocol
	op      wire.Op
	// abandoned says that it was sent, and must not be sent again. Only a holder of the client's lock uses it.
	abandoned bool
}

// ring holds calls by request id. Its length is a power of two.
type ring []call

func (r ring) at(id int64) *call { return &r[id&int64(len(r)-1)] }

// queue is the unanswered requests. Ids from head to sent are on the present
// connection, and those from sent to tail wait for it.
//
// Only the reader advances head, a call's handler never changes, and nor does a
// request that is on the connection. So the reader may use a copy of the queue without the lock.
type queue struct {
	ring             ring
	head, sent, tail int64
	neverSent        int64 // no server has seen this id or a later one
	cost, sentCost   int
}

func (q *queue) startAt(id int64) {
	*q = queue{ring: make(ring, firstRingSlots), head: id, sent: id, tail: id, neverSent: id}
}

func (q *queue) len() int { return int(q.tail - q.head) }

// next returns the slot for the id tail, which push then adds to the queue.
func (q *queue) next() *call {
	if q.len() == len(q.ring) {
		larger := make(ring, 2*len(q.ring))
		for id := q.head; id < q.tail; id++ {
			*larger.at(id) = *q.ring.at(id)
		}
		q.ring = larger
	}
	return q.ring.at(q.tail)
}

func (q *queue) push() {
	q.cost += q.ring.at(q.tail).cost
	q.tail++
}

// release frees the calls before the id end.
func (q *queue) release(end int64) {
	for ; q.head < end; q.head++ {
		slot := q.ring.at(q.head)
		q.cost -= slot.cost
		if q.head < q.sent {
			q.sentCost -= slot.cost
		}
		slot.handler = nil
		slot.abandoned = false
		if cap(slot.body) > keptBodyBytes {
			slot.body = nil
		}
	}
	q.sent = max(q.sent, q.head)
}

// rewind makes every call wait for the next connection.
func (q *queue) rewind() { q.sent, q.sentCost = q.head, 0 }
