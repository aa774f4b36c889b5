package pipeline

import (
	"container/heap"
	"math"
	"time"

	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

// sessionsPerStep bounds the sessions that one step adopts, or looks at for expiry.
const sessionsPerStep = 4096

// sessionTable is the leader's view of the sessions, proposed changes included.
//
// A new leader adopts the state's sessions a few at a time, and any one as soon
// as it is needed. Each gets a full timeout from then.
type sessionTable struct {
	state *state.State
	// clock gives the deadlines their time. The table's methods take the real one.
	clock sessionClock
	// grace is added to each timeout: life is reported once a beat, and a report may be late.
	grace time.Duration
	// onClosing is told of a session whose close an earlier leader left unfinished.
	onClosing func(*liveSession)

	byID      map[int64]*liveSession
	count     int
	deadlines deadlines
	attaching fifo.Queue[attach]

	adoptedUpTo int64
	closed      map[int64]bool // while adopting: closed here, though the state may still have them
}

type liveSession struct {
	id         int64
	secret     txn.Secret
	generation uint32
	attachedAt int64 // the zxid of that generation's handshake
	seq        uint64
	closing    bool
	killed     bool // it is to be closed at the next look
	seen       lastSeen

	timeout  time.Duration
	deadline time.Time
	// checkAt orders the heap of deadlines. Renewing moves only deadline, and so never touches the heap.
	checkAt time.Time
	index   int
}

// attach is a handshake that is not yet applied.
type attach struct{ session, zxid int64 }

func newSessionTable(
	st *state.State, clock sessionClock, grace time.Duration, onClosing func(*liveSession),
) sessionTable {
	return sessionTable{
		state:       st,
		clock:       clock,
		grace:       grace,
		onClosing:   onClosing,
		byID:        map[int64]*liveSession{},
		count:       st.SessionCount(),
		adoptedUpTo: math.MinInt64,
		closed:      map[int64]bool{},
	}
}

func (t *sessionTable) isAdopting() bool { return t.closed != nil }

// get returns a session, or nil.
func (t *sessionTable) get(now time.Time, id int64) *liveSession {
	s := t.byID[id]
	if s != nil || !t.isAdopting() || t.closed[id] {
		return s
	}
	stored := t.state.Session(id)
	if stored == nil {
		return nil
	}
	s = &liveSession{id: id, secret: stored.Secret, generation: stored.Generation, seq: stored.Seq}
	s.timeout = time.Duration(stored.Timeout) * time.Millisecond
	t.extend(now, s)
	t.insert(s)
	if stored.Closing {
		t.markClosing(s)
		t.onClosing(s)
	}
	return s
}

func (t *sessionTable) insert(s *liveSession) {
	t.byID[s.id] = s
	s.checkAt = s.deadline
	heap.Push(&t.deadlines, s)
}

// keepUp adopts more sessions. It also renews each whose handshake has just been applied,
// since its client could not ping before.
func (t *sessionTable) keepUp(now time.Time) {
	t.clock.at(now)
	for t.attaching.Len() > 0 && t.attaching.First().zxid <= t.state.Zxid {
		t.renew(now, t.attaching.Pop().session)
	}
	if !t.isAdopting() {
		return
	}
	adopted := 0
	for stored := range t.state.SessionsAfter(t.adoptedUpTo) {
		if adopted == sessionsPerStep {
			return
		}
		adopted++
		t.get(now, stored.ID)
		t.adoptedUpTo = stored.ID
	}
	t.closed = nil
}

// renew returns the session, or nil, after moving its deadline.
func (t *sessionTable) renew(now time.Time, id int64) *liveSession {
	s := t.get(now, id)
	if s != nil {
		t.extend(now, s)
	}
	return s
}

// extend never brings a deadline forward, though the timeout may have shrunk: a lease may rely on it.
func (t *sessionTable) extend(now time.Time, s *liveSession) {
	s.seen.at = now
	if deadline := t.clock.at(now).Add(s.timeout + t.grace); deadline.After(s.deadline) {
		s.deadline = deadline
	}
}

func (t *sessionTable) open(id int64, secret txn.Secret) *liveSession {
	s := &liveSession{id: id, secret: secret}
	t.count++
	t.insert(s)
	return s
}

// attach begins a new generation, with the handshake at zxid.
func (t *sessionTable) attach(now time.Time, s *liveSession, zxid int64, timeout time.Duration) {
	s.generation++
	s.attachedAt = zxid
	s.seq = 0
	s.timeout = timeout
	t.extend(now, s)
	t.attaching.Push(attach{s.id, zxid})
}

// timeoutToLog returns the milliseconds that a later leader must give a session
// that has just attached. If its timeout has shrunk, that is the time it still has:
// its client may never hear of the shorter one, and holds a lease by the longer.
func (t *sessionTable) timeoutToLog(now time.Time, s *liveSession) int32 {
	left := s.deadline.Sub(t.clock.at(now)) - t.grace
	return int32((left + time.Millisecond - 1).Milliseconds())
}

func (t *sessionTable) markClosing(s *liveSession) {
	s.closing = true
	heap.Remove(&t.deadlines, s.index)
}

func (t *sessionTable) remove(s *liveSession) {
	delete(t.byID, s.id)
	t.count--
	if t.isAdopting() {
		t.closed[s.id] = true
	}
}

func (t *sessionTable) hasDue(now time.Time) bool {
	return len(t.deadlines) > 0 && t.clock.at(now).After(t.deadlines[0].checkAt)
}

// checkFirst returns the session that is due if it has expired, and else puts it back for later.
func (t *sessionTable) checkFirst(now time.Time) (expired *liveSession) {
	s := t.deadlines[0]
	if s.attachedAt > t.state.Zxid {
		t.extend(now, s) // its client still waits to be welcomed
	}
	if s.killed || t.clock.at(now).After(s.deadline) {
		return s
	}
	s.checkAt = s.deadline
	heap.Fix(&t.deadlines, 0)
	return nil
}

// deadlines is a heap of the sessions that are not closing, by when each is next checked.
type deadlines []*liveSession

func (d deadlines) Len() int           { return len(d) }
func (d deadlines) Less(i, j int) bool { return d[i].checkAt.Before(d[j].checkAt) }

func (d deadlines) Swap(i, j int) {
	d[i], d[j] = d[j], d[i]
	d[i].index = i
	d[j].index = j
}

func (d *deadlines) Push(item any) {
	s := item.(*liveSession)
	s.index = len(*d)
	*d = append(*d, s)
}

func (d *deadlines) Pop() any {
	last := len(*d) - 1
	s := (*d)[last]
	(*d)[last] = nil
	*d = (*d)[:last]
	return s
}
