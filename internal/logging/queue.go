package logging

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"
)

const queuedLines = 1024

// Queue writes log lines on a goroutine of its own, so that a blocked log blocks
// nobody else. When it is full, or the log fails, it drops lines, and later says how many.
type Queue struct {
	target  slog.Handler
	lines   chan line
	level   atomic.Pointer[slog.Level] // nil: the target's own
	dropped atomic.Int64               // lines since the log last reported a count
	lost    atomic.Int64               // lines since the start
	closing chan struct{}
	closed  chan struct{}
}

// line is a record to write, or with reached set, a mark that Flush waits for.
type line struct {
	handler slog.Handler
	record  slog.Record
	reached chan struct{}
}

// NewQueue starts a Queue in front of target. It must be closed.
func NewQueue(target *slog.Logger) *Queue {
	q := &Queue{
		target:  target.Handler(),
		lines:   make(chan line, queuedLines),
		closing: make(chan struct{}),
		closed:  make(chan struct{}),
	}
	go q.run()
	return q
}

// Logger returns a logger that writes through the queue.
func (q *Queue) Logger() *slog.Logger { return slog.New(queueHandler{q.target, q}) }

// Flush returns once the lines that were queued before it are written.
func (q *Queue) Flush() {
	reached := make(chan struct{})
	select {
	case q.lines <- line{reached: reached}:
	case <-q.closed:
	}
	select {
	case <-reached:
	case <-q.closed:
	}
}

// Close writes what is queued, and ends the goroutine.
func (q *Queue) Close() {
	q.Flush()
	close(q.closing)
	<-q.closed
}

func (q *Queue) run() {
	defer close(q.closed)
	for {
		select {
		case next := <-q.lines:
			q.write(next)
		case <-q.closing:
			return
		}
	}
}

// Lost returns how many lines have been dropped.
func (q *Queue) Lost() int64 { return q.lost.Load() }

func (q *Queue) drop() {
	q.dropped.Add(1)
	q.lost.Add(1)
}

func (q *Queue) put(handler slog.Handler, record slog.Record) {
	select {
	case q.lines <- line{handler: handler, record: record}:
	default:
		q.drop()
	}
}

func (q *Queue) write(next line) {
	if dropped := q.dropped.Swap(0); dropped > 0 {
		notice := slog.NewRecord(time.Now(), slog.LevelWarn, "the log was too slow or broken, and lines were dropped", 0)
		notice.AddAttrs(slog.Int64("count", dropped))
		if q.target.Handle(context.Background(), notice) != nil {
			q.dropped.Add(dropped)
		}
	}
	if next.reached != nil {
		close(next.reached)
		return
	}
	if next.handler.Handle(context.Background(), next.record) != nil {
		q.drop()
	}
}

type queueHandler struct {
	slog.Handler
	queue *Queue
}

func (h queueHandler) Handle(_ context.Context, record slog.Record) error {
	h.queue.put(h.Handler, record.Clone())
	return nil
}

func (h queueHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return queueHandler{h.Handler.WithAttrs(attrs), h.queue}
}

func (h queueHandler) WithGroup(name string) slog.Handler {
	return queueHandler{h.Handler.WithGroup(name), h.queue}
}
