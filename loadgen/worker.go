package loadgen

import (
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// pendingRequest is an unanswered request.
type pendingRequest struct {
	since time.Duration // on the run's clock
	key   uint32
	kind  kind
}

// worker is one connection. Its sending half belongs to the client's reader in a
// closed loop and to the pacer in an open one; the rest is always the reader's.
type worker struct {
	run     *run
	number  int
	client  *client.Client
	handler client.Handler
	pending []pendingRequest // a ring, by the count of requests

	generator generator
	sent      int64

	received           int64
	batch              batch
	stopping           bool
	sets, doubtfulSets int64
	lostContact        bool
	finish             func()

	// answered is a copy of received that endBatch publishes for the pacer.
	answered atomic.Int64
}

func newWorker(r *run, d *Dataset, number int) *worker {
	d.writers++
	w := &worker{
		run:       r,
		number:    number,
		generator: newGenerator(d, &r.load, number, d.writers),
		pending:   make([]pendingRequest, 1<<bits.Len(uint(r.load.Window-1))),
		finish:    sync.OnceFunc(r.active.Done),
	}
	w.handler = w.receive
	return w
}

func (w *worker) beginBatch() {
	w.batch.arrived = w.run.now()
	w.stopping = w.batch.arrived >= time.Duration(w.run.stopAt.Load())
}

func (w *worker) endBatch() {
	if len(w.batch.groups) > 0 {
		w.run.recorder.add(&w.batch)
		w.batch.groups = w.batch.groups[:0]
	}
	w.answered.Store(w.received)
}

// startClosedLoop fills the window from a handler, so that only the reader ever sends.
func (w *worker) startClosedLoop() {
	w.run.active.Add(1)
	err := w.client.Chain(&wire.Request{Op: wire.OpPing}, func(*wire.Reply, error) {
		w.beginBatch()
		for range w.run.load.Window {
			w.sendNext()
		}
	})
	if err != nil {
		w.run.recorder.fail(err, false)
		w.finish()
	}
}

// sendNext sends a closed loop's next request. Its time runs from the arrival of
// the reply that made room, so the client's own work counts as latency.
func (w *worker) sendNext() {
	if !w.stopping && !w.send(w.batch.arrived) {
		w.stopping = true
	}
	if w.received == w.sent {
		w.finish()
	}
}

func (w *worker) send(since time.Duration) bool {
	k, key := w.generator.next()
	w.pending[w.sent&int64(len(w.pending)-1)] = pendingRequest{since, key, k}
	if err := w.client.Chain(&w.generator.request, w.handler); err != nil {
		w.run.recorder.fail(err, false)
		w.run.refused.Store(true)
		return false
	}
	w.sent++
	return true
}

func (w *worker) receive(reply *wire.Reply, err error) {
	request := w.pending[w.received&int64(len(w.pending)-1)]
	w.received++
	switch {
	case err != nil:
		w.lose(request, err)
	case reply.Err != wire.OK:
		// A delete may find no node because its create was lost with a connection.
		lost := w.lostContact && request.kind == kindDelete && reply.Err == wire.ErrNoNode
		w.run.recorder.fail(refusal(reply), lost)
	case !w.isCorrect(request, reply):
		w.run.recorder.fail(fmt.Errorf("%v of key %x: wrong answer", reply.Op, request.key), false)
	default:
		if request.kind == kindSet {
			w.sets++
		}
		w.batch.add(request.since, request.kind.isWrite())
	}
	if w.run.load.Rate == 0 {
		w.sendNext()
	}
}

func (w *worker) isCorrect(request pendingRequest, reply *wire.Reply) bool {
	data := &w.run.data
	switch request.kind {
	case kindGet:
		return isValue(reply.Data, request.key, data.ValueSize)
	case kindExists:
		return int(reply.Stat.DataLength) == data.ValueSize
	case kindChildren:
		return len(reply.Names) == data.siblings(request.key)
	}
	return true
}

func (w *worker) lose(request pendingRequest, err error) {
	w.endBatch()
	w.beginBatch() // no read came before this failure
	w.lostContact = true
	if request.kind == kindSet {
		w.doubtfulSets++
	}
	w.run.recorder.fail(err, true)
}
