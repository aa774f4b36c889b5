package session

import (
	"sync"
	"sync/atomic"

	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/mailbox"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

// pooledMessageBytes is the largest buffer that a message keeps for its next use.
const pooledMessageBytes = 4 << 20

// Hub is all that the lanes share with each other and with the Core: the state, two kinds of mail, and counters.
type Hub struct {
	opts  Options
	state *state.Shared
	lanes []*Lane

	submissions *mailbox.Mailbox[*Submission]
	auditor     auditor
	slowLines   *logging.Ration

	buffered  atomic.Int64 // what all connections hold above their floors
	lagging   atomic.Int32 // lanes that could not deliver all they had in their last step
	coreWaits atomic.Bool  // the Core wants a step once a lane has delivered more

	spareSubmissions, spareApplied sync.Pool
	inputs, outputs                bufferPool
}

// NewHub makes the lanes of a server that has not begun to apply batches.
func NewHub(shared *state.Shared, opts Options) *Hub {
	h := &Hub{opts: opts, state: shared, submissions: mailbox.New[*Submission](opts.Submitted)}
	h.auditor.jobs = mailbox.New[auditJob](opts.WakeAuditor)
	h.slowLines = logging.NewRation(opts.Logger, "slow request", slowLinesPerMinute)
	for index := range opts.Lanes {
		h.lanes = append(h.lanes, newLane(h, index))
	}
	return h
}

// Lanes returns the lanes.
func (h *Hub) Lanes() []*Lane { return h.lanes }

// TakeSubmissions gives the Core what the lanes have sent. It owes a Recycle for each.
func (h *Hub) TakeSubmissions() []*Submission { return h.submissions.Take() }

// Recycle takes back a Submission that the Core has done with.
func (h *Hub) Recycle(s *Submission) {
	if cap(s.Records)+cap(s.Held.Requests) > pooledMessageBytes {
		return
	}
	clear(s.Held.Runs)
	*s = Submission{
		Records: s.Records[:0],
		Tokens:  s.Tokens[:0],
		Alive:   s.Alive[:0],
		Held:    Held{Runs: s.Held.Runs[:0], Reads: s.Held.Reads[:0], Requests: s.Held.Requests[:0]},
	}
	h.spareSubmissions.Put(s)
}

func (h *Hub) newSubmission() *Submission {
	if s, ok := h.spareSubmissions.Get().(*Submission); ok {
		return s
	}
	return new(Submission)
}

// NewApplied returns an empty message for Post.
func (h *Hub) NewApplied() *Applied {
	if a, ok := h.spareApplied.Get().(*Applied); ok {
		return a
	}
	return new(Applied)
}

func (h *Hub) recycleApplied(a *Applied) {
	if cap(a.replies) <= pooledMessageBytes {
		*a = Applied{Outcomes: a.Outcomes[:0], replies: a.replies[:0]}
		h.spareApplied.Put(a)
	}
}

// Post sends a lane a message, which the Core must not touch again.
func (h *Hub) Post(lane int, a *Applied) {
	l := h.lanes[lane]
	l.undelivered.Add(int64(len(a.Batch) + len(a.replies)))
	l.applied.Put(a)
}

// Room returns what the slowest lane's undelivered bytes leave of limit. If
// that is nothing, the Core is woken once a lane has delivered more.
func (h *Hub) Room(limit int) int {
	room := limit
	for _, l := range h.lanes {
		if l.undelivered.Load() >= int64(limit) {
			h.coreWaits.Store(true)
		}
		// Read again: the lane may have caught up before it could see the flag.
		room = min(room, limit-int(l.undelivered.Load()))
	}
	return room
}

// HasDelivered reports whether every lane's cursor has reached zxid. If not, the Core is woken as for Room.
func (h *Hub) HasDelivered(zxid int64) bool {
	for _, l := range h.lanes {
		if l.delivered.Load() < zxid {
			h.coreWaits.Store(true)
		}
		if l.delivered.Load() < zxid {
			return false
		}
	}
	return true
}

// IsTooMuchSurplus reports whether a connection must be closed, because others' writes have made its
// held reads so much larger than the room set aside. uncharged bytes are on their way to the lanes.
func (h *Hub) IsTooMuchSurplus(surplus, uncharged int) bool {
	isOverdrawn := h.buffered.Load()+int64(uncharged) > h.opts.BufferBytes+h.opts.BufferBytes/2
	return surplus > 2*wire.MaxReplyBytes || surplus > maxQueuedBytes && isOverdrawn
}

// wakeLanes wakes every lane but the caller's own, which may be nil.
func (h *Hub) wakeLanes(own *Lane) {
	for _, l := range h.lanes {
		if l != own {
			l.wake()
		}
	}
}
