package peer

import (
	"time"

	"github.com/paddock/paddock/internal/fifo"
)

const (
	minWindowBytes = 64 << 10
	maxWindowBytes = 32 << 20
	marksPerWindow = 4
	// queueDelay is how long paced bytes may make others wait, beyond the link's own round trip.
	queueDelay = 100 * time.Millisecond
	// windowLife is how long a measurement of the link is believed.
	windowLife = 10 * time.Second
)

// window bounds the paced bytes that the peer has not read. Once written, bytes
// cannot be overtaken, and sockets and routers can hold many seconds of them. So
// the window is what the link carries in its round trip plus queueDelay.
type window struct {
	size               int
	sent, marked, read int64
	marks              fifo.Queue[mark] // those without a receipt

	startedAt time.Time
	roundTrip time.Duration // the shortest since then, or 0
}

// mark is a place in the paced bytes at which a receipt was asked for.
type mark struct {
	offset int64
	unread int // bytes ahead of it, when it was sent
	sentAt time.Time
}

// refresh starts small again from time to time. The link may have changed, and
// its own round trip shows only while little is queued.
func (w *window) refresh(now time.Time) {
	if now.Sub(w.startedAt) > windowLife {
		w.size = minWindowBytes
		w.startedAt = now
		w.roundTrip = 0
	}
}

func (w *window) unread() int { return int(w.sent - w.read) }

// room returns how much may be sent before the next mark is considered.
func (w *window) room() int { return min(w.size-w.unread(), w.size/marksPerWindow) }

// markIfDue reports whether the caller must send a mark. A full window always has one to answer.
func (w *window) markIfDue(now time.Time) bool {
	if w.sent-w.marked < int64(w.size/marksPerWindow) {
		return false
	}
	w.marked = w.sent
	w.marks.Push(mark{offset: w.sent, unread: w.unread(), sentAt: now})
	return true
}

// takeReceipt answers the oldest mark, of which there must be one.
func (w *window) takeReceipt(now time.Time) {
	m := w.marks.Pop()
	freed := int(m.offset - w.read)
	w.read = m.offset
	if m.sentAt.Before(w.startedAt) || w.roundTrip == 0 && m.unread > minWindowBytes {
		return // it waited behind the bytes of an earlier window
	}
	took := max(now.Sub(m.sentAt), time.Microsecond)
	if w.roundTrip == 0 || took < w.roundTrip {
		w.roundTrip = took
	}
	allowed := w.roundTrip + queueDelay
	fitting := int(min(maxWindowBytes, float64(m.unread)*allowed.Seconds()/took.Seconds()))
	if took > allowed {
		w.size = max(minWindowBytes, min(w.size, fitting))
		return
	}
	if took < w.roundTrip+queueDelay/4 {
		fitting = min(maxWindowBytes, max(fitting, 2*m.unread)) // nothing queues, so the link may carry far more
	}
	// A short burst can pass faster than the link's rate, so the window at most doubles in a round trip.
	w.size = max(w.size, min(w.size+freed, fitting))
}
