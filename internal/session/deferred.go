package session

import (
	"container/heap"
	"unsafe"

	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/wire"
)

// deferred holds a connection's answers that wait for the lane's cursor, in order.
type deferred struct {
	answers fifo.Queue[deferredAnswer]
	bodies  fifo.Queue[byte] // each answer's request, if that has an effect, and then its kept reply
	dueAt   int64            // the first answer's zxid
	// endsConnection says that the last answer hangs up, so nothing may be admitted behind it.
	endsConnection bool
}

type deferredAnswer struct {
	id, zxid                 int64
	requestBytes, replyBytes int32
	answerDetails
}

func (d *deferred) bytes() int {
	return d.bodies.Len() + d.answers.Len()*int(unsafe.Sizeof(deferredAnswer{}))
}

func (d *deferred) trim() {
	d.answers.Trim()
	d.bodies.Trim()
}

func (c *Conn) deferAnswer(a *answer) {
	d := &c.deferred
	later := deferredAnswer{id: a.reply.ID, zxid: a.reply.Zxid, answerDetails: a.answerDetails}
	if a.effect != nil {
		later.requestBytes = int32(d.bodies.Extend(func(b []byte) []byte { return wire.AppendRequestBody(b, a.effect) }))
	}
	a.reply.ID = 0 // ZooKeeper's may be negative
	later.replyBytes = int32(d.bodies.Extend(func(b []byte) []byte { return appendKept(b, a.reply) }))
	d.answers.Push(later)
	d.endsConnection = a.hangup
	if d.answers.Len() == 1 {
		d.dueAt = later.zxid
		heap.Push(&c.lane.delivery.waiting, c)
	}
	c.noteGrowth(int(later.requestBytes + later.replyBytes))
}

// finishDeferred finishes the first deferred answer.
func (c *Conn) finishDeferred() {
	d, v := &c.deferred, &c.lane.view
	first := d.answers.Pop()
	a := answer{reply: &v.reply, answerDetails: first.answerDetails}
	if first.requestBytes > 0 {
		a.effect = &v.request
		wire.DecodeRequestBody(d.bodies.Take(int(first.requestBytes)), a.effect)
	}
	decodeKept(d.bodies.Take(int(first.replyBytes)), a.reply)
	a.reply.ID = first.id
	c.finish(&a)
	c.markReady()
}

// waitingConns is a heap of the connections with deferred answers, by the zxid of the first.
type waitingConns []*Conn

func (w waitingConns) Len() int           { return len(w) }
func (w waitingConns) Less(i, j int) bool { return w[i].deferred.dueAt < w[j].deferred.dueAt }
func (w waitingConns) Swap(i, j int)      { w[i], w[j] = w[j], w[i] }
func (w *waitingConns) Push(c any)        { *w = append(*w, c.(*Conn)) }

func (w *waitingConns) Pop() any {
	last := len(*w) - 1
	c := (*w)[last]
	(*w)[last] = nil
	*w = (*w)[:last]
	return c
}

// hasDue reports whether some answer waits for no later zxid than this.
func (w waitingConns) hasDue(zxid int64) bool { return len(w) > 0 && w[0].deferred.dueAt <= zxid }

// finishFirst finishes the answer with the lowest zxid.
func (w *waitingConns) finishFirst() {
	c := (*w)[0]
	d := &c.deferred
	if d.answers.Len() > 0 {
		c.finishDeferred()
	}
	if d.answers.Len() == 0 {
		heap.Pop(w)
		return
	}
	d.dueAt = d.answers.First().zxid
	heap.Fix(w, 0)
}
