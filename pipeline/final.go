package pipeline

import (
	"github.com/paddock/paddock/internal/invariants"
	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/znode/read"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// checkedNodes is the largest tree whose invariants are checked after every batch.
const checkedNodes = 256

// final is the fourth stage. It applies committed batches, and tells each lane what they mean for its connections.
type final struct {
	environment
	state  *state.Shared
	hub    *session.Hub
	routes routes

	// For the current batch: each lane's message, and by how much rereads have outgrown their room.
	out          []*session.Applied
	surplus      map[*route]int
	totalSurplus int

	reader  read.Reader
	later   logging.Deferred // warnings that wait until the state is unlocked
	request wire.Request
	reply   wire.Reply
}

func newFinal(env environment, shared *state.Shared, hub *session.Hub) *final {
	f := &final{environment: env, state: shared, hub: hub, out: make([]*session.Applied, len(hub.Lanes()))}
	f.reader = read.Reader{Policy: &env.opts.ACL, Warnings: &f.later}
	f.surplus = map[*route]int{}
	f.routes.clear()
	return f
}

func (f *final) apply(batch txn.Batch, serving *session.Serving) error {
	started := f.opts.Clock()
	for lane := range f.out {
		f.out[lane] = f.hub.NewApplied()
	}
	clear(f.surplus)
	f.totalSurplus = 0

	f.state.Lock()
	err := f.state.EachTxn(batch, f.applyTxn)
	f.state.Unlock()
	if err != nil {
		return err
	}

	for lane, a := range f.out {
		a.Batch = batch
		a.Zxid = batch.Last()
		a.Serving = *serving
		f.hub.Post(lane, a)
	}
	f.tidy()
	f.metrics.stages[finalStage].record(batch.Count(), f.opts.Clock().Sub(started))
	return nil
}

// tidy does, after a batch, what must not be done under the state's lock.
func (f *final) tidy() {
	f.later.Flush(f.warnings)
	if read.IsOversized(&f.reply) || cap(f.request.Ops) > wire.WindowRequests {
		f.reply = wire.Reply{}
		f.request = wire.Request{}
	}
	if invariants.Enabled && f.state.Tree.Len() <= checkedNodes && f.state.SessionCount() <= checkedNodes {
		f.state.CheckInvariants()
	}
}

func (f *final) applyTxn(t *txn.Txn) {
	r := f.routes.ofWrite(t)
	if r == nil {
		f.state.Apply(t, nil)
	} else {
		f.checkHeldReads(r, t.Seq)
		o := r.outcome(session.Written)
		o.Seq = t.Seq
		o.Prev = f.state.Zxid
		f.state.Apply(t, &f.reply)
		f.out[r.lane].AddReply(&o, &f.reply)
	}
	switch {
	case t.Kind.IsHandshake():
		f.greet(t)
	case t.Kind == txn.ClosingSession:
		f.tell(f.routes.bySession[t.Session], session.Closing)
	case t.Kind == txn.CloseSession && r != nil:
		f.routes.remove(t.Session) // its lane hangs up once the reply is out
	case t.Kind == txn.CloseSession:
		f.tell(f.routes.remove(t.Session), session.Ended)
	}
}

func (f *final) tell(r *route, kind session.OutcomeKind) {
	if r != nil {
		f.out[r.lane].Outcomes = append(f.out[r.lane].Outcomes, r.outcome(kind))
	}
}

// greet answers the hello that waits for t, if it came through this server. The
// session's earlier connection ends, wherever that is.
func (f *final) greet(t *txn.Txn) {
	if t.Kind == txn.AttachSession {
		f.tell(f.routes.remove(t.Session), session.Ended)
	}
	lane, isHere := f.routes.takeHello(t.Token)
	if !isHere {
		return
	}
	o := session.Outcome{Kind: session.Greeted, Token: t.Token, Err: t.Failure.Err}
	if o.Err == wire.OK {
		f.routes.add(t.Session, t.Generation, lane)
		o.Session = t.Session
		o.Generation = t.Generation
		o.LastWriteID = f.state.Session(t.Session).LastWriteID
	}
	f.out[lane].Outcomes = append(f.out[lane].Outcomes, o)
}

// checkHeldReads runs just before the write seq is applied. It reads again for
// each read ahead of that write, unless the lane has an answer whose node is unchanged.
func (f *final) checkHeldReads(r *route, seq uint64) {
	for r.held.Len() > 0 && r.held.First().Before <= seq {
		held := &r.held.Take(1)[0]
		request := r.requests.Take(int(held.RequestBytes))
		if !r.overflowed && !f.state.Tree.Unchanged(held.Stamp) {
			f.reread(r, held, request)
		}
	}
	r.trim()
}

func (f *final) reread(r *route, held *session.HeldRead, request []byte) {
	wire.DecodeRequestBody(request, &f.request)
	f.reply.Reset(f.request.Op)
	f.reader.Answer(f.state.State, &r.caller, &f.request, &f.reply)
	o := r.outcome(session.Reread)
	o.Ordinal = held.Ordinal
	o.Prev = f.state.Zxid
	surplus := f.out[r.lane].AddReply(&o, &f.reply) - int(held.ReplyBytes)
	if surplus <= 0 {
		return
	}
	f.surplus[r] += surplus
	f.totalSurplus += surplus
	if f.hub.IsTooMuchSurplus(f.surplus[r], f.totalSurplus) {
		r.overflowed = true
		f.tell(r, session.Overflowed)
	}
}
