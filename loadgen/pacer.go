package loadgen

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	longestPause = 10 * time.Millisecond
	// catchUpTime is for how long after the end overdue requests are still sent.
	catchUpTime = time.Second
)

// due is when the worker's request of this number is to be sent. Workers take turns.
func (w *worker) due(request int64) time.Duration {
	load := &w.run.load
	turn := request*int64(load.Connections) + int64(w.number)
	return w.run.began + time.Duration(float64(turn)/load.Rate*float64(time.Second))
}

// tickAt is the least time between two rounds of sending. It grows with the rate,
// or a write to every socket in each round would keep a whole core busy.
func tickAt(rate float64) time.Duration {
	const (
		finest     = 100 * time.Microsecond
		coarsest   = 500 * time.Microsecond
		finestUpTo = 40_000 // requests a second
	)
	return time.Duration(min(float64(finest)*max(1, rate/finestUpTo), float64(coarsest)))
}

// pace runs the open loop. A request is timed from when it was due, however long
// a full window held it back, so a stall is charged to every request that it delayed.
func (r *run) pace() {
	shortestPause := tickAt(r.load.Rate)
	for !r.refused.Load() {
		now := r.now()
		stopAt := time.Duration(r.stopAt.Load())
		next := stopAt
		for _, w := range r.workers {
			next = min(next, w.sendDue(min(now, stopAt-1)))
		}
		if now >= stopAt && (next == stopAt || now > stopAt+catchUpTime) {
			break
		}
		pause(min(max(next-r.now(), shortestPause), longestPause))
	}
	now := r.now()
	stopAt := time.Duration(r.stopAt.Load())
	for _, w := range r.workers {
		w.chargeUnsent(now, min(now, stopAt))
	}
	for _, w := range r.workers {
		for w.answered.Load() < w.sent && r.now() < now+drainTime {
			pause(time.Millisecond)
		}
	}
}

// sendDue returns when the first request that it leaves unsent is due.
func (w *worker) sendDue(now time.Duration) time.Duration {
	limit := w.answered.Load() + int64(w.run.load.Window)
	for {
		due := w.due(w.sent)
		if due > now || w.sent >= limit || !w.send(due) {
			return due
		}
	}
}

// chargeUnsent records how long the requests that never left have waited, in at most 1000 groups.
func (w *worker) chargeUnsent(now, end time.Duration) {
	load := &w.run.load
	overdue := (end - w.due(w.sent)).Seconds() * load.Rate / float64(load.Connections)
	step := int64(overdue/1000) + 1
	for request := w.sent; w.due(request+step-1) < end; request += step {
		w.run.recorder.addUnsent(w.due(request), now, step)
	}
}

// pause is finer than time.Sleep, which rounds up to a millisecond in an idle process.
func pause(d time.Duration) {
	limit := unix.NsecToTimeval(d.Nanoseconds())
	_, _ = unix.Select(0, nil, nil, nil, &limit) // a signal only shortens the pause
}
