package pipeline

import (
	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/znode/read"
	"github.com/paddock/paddock/internal/znode/txn"
)

// routes says which lane waits for a transaction. It is all that the Core knows of connections.
type routes struct {
	hellos    map[uint64]int // the lane of each token
	bySession map[int64]*route
	last      *route // a session's writes come in runs
}

// route is a session that is attached through this server.
type route struct {
	lane       int
	generation uint32
	caller     read.Caller

	held       fifo.Queue[session.HeldRead]
	requests   fifo.Queue[byte]
	overflowed bool
}

func (r *route) outcome(kind session.OutcomeKind) session.Outcome {
	return session.Outcome{Kind: kind, Session: r.caller.Session, Generation: r.generation}
}

// trim gives back the room of a large burst of held reads, once it is over.
func (r *route) trim() {
	const keptReads, keptBytes = 512, 32 << 10
	if r.held.Len() == 0 && (r.held.Cap() > keptReads || r.requests.Cap() > keptBytes) {
		r.held = fifo.Queue[session.HeldRead]{}
		r.requests = fifo.Queue[byte]{}
	}
}

func (rs *routes) clear() { *rs = routes{hellos: map[uint64]int{}, bySession: map[int64]*route{}} }

func (rs *routes) expectHellos(lane int, tokens []uint64) {
	for _, token := range tokens {
		rs.hellos[token] = lane
	}
}

func (rs *routes) takeHello(token uint64) (lane int, isHere bool) {
	lane, isHere = rs.hellos[token]
	delete(rs.hellos, token)
	return lane, isHere
}

// forgetHellos begins a tenure. The lanes submit again those that still wait.
func (rs *routes) forgetHellos() { clear(rs.hellos) }

func (rs *routes) add(id int64, generation uint32, lane int) {
	rs.bySession[id] = &route{lane: lane, generation: generation, caller: read.Caller{Session: id}}
}

func (rs *routes) remove(id int64) *route {
	r := rs.bySession[id]
	delete(rs.bySession, id)
	rs.last = nil
	return r
}

// ofWrite returns the route of the connection that t answers, if that is on this server.
func (rs *routes) ofWrite(t *txn.Txn) *route {
	if t.Seq == 0 {
		return nil
	}
	if rs.last == nil || rs.last.caller.Session != t.Session {
		rs.last = rs.bySession[t.Session]
	}
	if rs.last == nil || rs.last.generation != t.Generation {
		return nil
	}
	return rs.last
}

// hold copies a lane's held reads. Their connections' limits bound them.
func (rs *routes) hold(held *session.Held) {
	reads, requests := held.Reads, held.Requests
	for _, run := range held.Runs {
		if r := rs.bySession[run.Session]; r != nil && r.generation == run.Generation {
			r.caller.Who = run.Who
			r.held.Push(reads[:run.Reads]...)
			r.requests.Push(requests[:run.Bytes]...)
		}
		reads = reads[run.Reads:]
		requests = requests[run.Bytes:]
	}
}
