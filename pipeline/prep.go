package pipeline

import (
	"time"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/internal/znode/write"
	"github.com/paddock/paddock/wire"
)

// prep is the first stage, and exists only on a leader. It turns hellos and
// writes into transactions, and adds its own: expiries, deletions of containers,
// and changes of the membership. All of it is thrown away when the leader steps down.
type prep struct {
	environment
	state   *state.State
	intake  *intake
	node    *zab.Node // only read
	planner *write.Planner

	sessions sessionTable
	closes   closes
	sweep    sweep
	reconfig *reconfigJob

	// The draft that is being filled.
	draft draft
	now   time.Time
	zxid  int64 // of the next transaction
	room  int   // bytes that it may still take, or work worth as much

	// The message that is being read. A small request can make a large transaction, so prep may stop after any request.
	message  message
	in       binread.Reader
	inWrites bool // the reader is within a record of writes, which are sender's
	sender   forward.Sender
	request  wire.Request
}

// newPrep begins a leadership. delivered reports whether the lanes have sent the notifications up to a zxid.
func newPrep(
	env environment, now time.Time, st *state.State, in *intake, node *zab.Node, delivered func(int64) bool,
) *prep {
	o := env.opts
	rules := write.Rules{
		ACL:                 &o.ACL,
		TTLDisabled:         o.TTLDisabled,
		EnforceQuota:        o.EnforceQuota,
		UnusedContainerLife: o.UnusedContainerLife,
	}
	p := &prep{environment: env, state: st, intake: in, node: node, now: now}
	p.planner = write.NewPlanner(st, rules, env.warnings)
	grace := 2 * o.beat()
	p.sessions = newSessionTable(st, newSessionClock(now, grace, node.HasJoined), grace, p.resumeClose)
	p.closes.delivered = delivered
	p.sweep.nextAt = now.Add(o.SweepInterval)
	return p
}

// fill returns the next transactions, from zxid on, in about room bytes. The draft is valid until the next call.
func (p *prep) fill(now time.Time, zxid int64, room int) *draft {
	if cap(p.draft.encoded) > p.opts.BatchBytes+2*p.opts.MaxRequestBytes {
		p.draft.encoded = nil
	}
	p.draft = draft{encoded: p.draft.encoded[:0]}
	p.now = now
	p.zxid = zxid
	p.room = room
	p.planner.Now = now.UnixMilli()
	p.planner.ForgetApplied()
	p.sessions.keepUp(now)
	if room <= 0 {
		return &p.draft
	}
	p.stepReconfig()
	p.stepCloses()
	p.stepSweep()
	p.takeRequests()
	if p.draft.count > 0 {
		p.metrics.stages[prepStage].record(p.draft.count, p.opts.Clock().Sub(now))
	}
	return &p.draft
}

// hasWork reports whether fill, given room, would have something to do.
func (p *prep) hasWork() bool {
	return p.in.Len() > 0 || p.intake.messages > 0 || p.sessions.isAdopting() ||
		p.hasCloseToStep() || p.hasReconfigToStep()
}

func (p *prep) begin(kind txn.Kind) *txn.Txn { return p.planner.Begin(kind, p.zxid) }

// emit adds the finished transaction to the draft.
func (p *prep) emit() {
	before := len(p.draft.encoded)
	p.draft.encoded = p.planner.Txn.Append(p.draft.encoded)
	p.draft.count++
	p.zxid++
	p.room -= len(p.draft.encoded) - before + p.planner.Proposed()
}

func (p *prep) takeRequests() {
	for p.room > 0 {
		switch {
		case p.in.Len() > 0 && p.inWrites:
			p.takeWrites()
		case p.in.Len() > 0:
			p.takeRecord()
		case p.intake.messages > 0:
			p.message = p.intake.take(p.opts.BatchBytes)
			p.in = binread.New(p.message.records)
			p.inWrites = false
		default:
			return
		}
		if p.in.Len() == 0 {
			p.endMessage()
		}
	}
}

func (p *prep) endMessage() {
	if p.in.Failed() {
		p.dropPeer(p.message.from, "it forwarded a request that is malformed or out of turn")
	}
	p.intake.release(p.message)
	p.message = message{}
}

func (p *prep) takeRecord() {
	switch p.in.Byte() {
	case forward.KindHello:
		if hello := forward.ReadHello(&p.in); !p.in.Failed() {
			p.prepHello(&hello)
		}
	case forward.KindWrites:
		p.sender = forward.ReadSender(&p.in)
		p.inWrites = true
	default:
		p.in.Fail()
	}
}

func (p *prep) takeWrites() {
	s := p.sessions.renew(p.now, p.sender.Session)
	defer p.planner.Lookahead().Reset()
	for i := 0; p.room > 0; i++ {
		if i%tree.LookaheadPaths == 0 {
			p.lookAhead(p.in)
		}
		seq, requestID, body := forward.ReadWrite(&p.in)
		switch {
		case seq == 0 || p.in.Failed():
			p.inWrites = false
			return
		case s == nil || s.closing || s.generation != p.sender.Generation || seq <= s.seq:
			// It was either prepared before, or belongs to a connection that a transaction on its way will end.
			p.room -= len(body)
		case seq > s.seq+1:
			p.in.Fail() // the session would wait for ever; on a new link its server sends all again
			return
		default:
			s.seq = seq
			p.prepWrite(s, requestID, body)
		}
	}
}

// lookAhead finds the nodes of the next few writes together.
func (p *prep) lookAhead(in binread.Reader) {
	ahead := p.planner.Lookahead()
	ahead.Reset()
	for range tree.LookaheadPaths {
		seq, _, body := forward.ReadWrite(&in)
		if seq == 0 {
			break
		}
		ahead.Expect(wire.PathOfRequestBody(body))
	}
	ahead.Resolve(p.state.Tree)
}

func (p *prep) prepWrite(s *liveSession, requestID int64, body []byte) {
	req := &p.request
	wire.DecodeRequestBody(body, req)
	t := p.begin(txn.Write)
	t.Op = req.Op
	t.Session = s.id
	t.Generation = s.generation
	t.Seq = s.seq
	if requestID > 0 {
		t.RequestID = requestID
		t.Acked = p.sender.Acked
	}
	switch {
	case req.Refusal == wire.OK && req.Op == wire.OpCloseSession:
		p.closeSession(s, *t)
	case req.Refusal == wire.OK && req.Op == wire.OpReconfig:
		p.startReconfig(req)
	default:
		p.planner.Plan(req, p.sender.Who)
		if t.Failure.Err == wire.ErrQuotaExceeded {
			p.metrics.quotaRefusals.add(t.Failure.Path)
		}
		p.emit()
	}
}

// renew moves the deadlines of sessions that have shown life.
func (p *prep) renew(now time.Time, sessions []int64) {
	for _, id := range sessions {
		p.sessions.renew(now, id)
	}
}
