package pipeline

import (
	"crypto/subtle"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/txn"
	"github.com/paddock/paddock/wire"
)

// sessionTable is the leader's view of the sessions, proposed changes included.
type sessionTable struct {
	byID     map[int64]*liveSession
	earliest time.Time // no deadline is before this
	expired  []int64   // to be closed
}

type liveSession struct {
	id         int64
	secret     txn.Secret
	generation uint32
	seq        uint64
	timeout    time.Duration
	deadline   time.Time
	closing    bool
	ephemerals []pendingEphemeral // perhaps not yet applied
}

type pendingEphemeral struct {
	path string
	zxid int64
}

func (s *liveSession) noteEphemeral(path []byte, zxid, applied int64) {
	for len(s.ephemerals) > 0 && s.ephemerals[0].zxid <= applied {
		s.ephemerals = s.ephemerals[1:]
	}
	s.ephemerals = append(s.ephemerals, pendingEphemeral{string(path), zxid})
}

// adoptSessions gives each session a full timeout under the new leader, and
// takes up the closes that an earlier one left unfinished.
func (p *prep) adoptSessions() {
	p.sessions.byID = map[int64]*liveSession{}
	for _, s := range p.r.state.Sessions() {
		p.sessions.byID[s.ID] = &liveSession{
			id: s.ID, secret: s.Secret, generation: s.Generation, seq: s.Seq,
			timeout: time.Duration(s.Timeout) * time.Millisecond, closing: s.Closing,
		}
		if p.renew(s.ID); s.Closing {
			p.sessions.expired = append(p.sessions.expired, s.ID)
		}
	}
}

// renew returns the session, or nil, after moving its deadline. Activity is
// reported once a beat, so the deadline allows for a late report. A timeout that
// has shrunk must not bring forward a deadline that a lease relies on.
func (p *prep) renew(id int64) *liveSession {
	s := p.sessions.byID[id]
	if s != nil {
		if deadline := p.r.now.Add(s.timeout + 2*p.r.Beat()); deadline.After(s.deadline) {
			s.deadline = deadline
		}
		if s.deadline.Before(p.sessions.earliest) {
			p.sessions.earliest = s.deadline
		}
	}
	return s
}

func (p *prep) prepHello(token uint64, id int64, secret txn.Secret, timeout time.Duration, lastZxid int64) {
	t := p.begin(txn.RefuseSession)
	t.Token = token
	s := p.sessions.byID[id]
	switch {
	case lastZxid >= p.nextZxid():
		t.Failure.Err = wire.ErrRuntimeInconsistency
	case id == 0 && (len(p.sessions.byID) >= p.r.opts.MaxSessions || p.sessions.byID[p.nextZxid()] != nil):
		t.Failure.Err = wire.ErrLimitReached
	case id == 0:
		s = &liveSession{id: p.nextZxid(), secret: secret}
		t.Kind, t.Secret, p.sessions.byID[s.id] = txn.OpenSession, secret, s
	case s == nil || s.closing || subtle.ConstantTimeCompare(secret[:], s.secret[:]) != 1:
		t.Failure.Err = wire.ErrSessionExpired
	default:
		t.Kind = txn.AttachSession
	}
	if t.Failure.Err == wire.OK {
		s.generation, s.seq, s.timeout = s.generation+1, 0, timeout
		p.renew(s.id)
		t.Session, t.Generation, t.Timeout = s.id, s.generation, int32(timeout.Milliseconds())
	}
	p.emit()
}

// closeExpired closes the sessions whose time is up.
func (p *prep) closeExpired() {
	table, now := &p.sessions, p.r.now
	if len(table.expired) == 0 && now.After(table.earliest) {
		table.earliest = now.Add(time.Hour)
		for id, s := range table.byID {
			if now.After(s.deadline) {
				table.expired = append(table.expired, id)
			} else if s.deadline.Before(table.earliest) {
				table.earliest = s.deadline
			}
		}
		slices.Sort(table.expired)
	}
	// Every one is proposed before this step ends, so that no sync can be confirmed ahead of a close already decided.
	for _, id := range table.expired {
		s := table.byID[id]
		p.r.opts.Logger.Debug("expiring a session", "session", hex(id), "timeout", s.timeout)
		p.r.metrics.expired.Add(1)
		p.begin(txn.CloseSession).Session = id
		p.closeSession(s)
	}
	table.expired = nil
}

// closeSession finishes the begun transaction by deleting the session's
// ephemerals. If they do not fit in one, earlier transactions take the surplus.
func (p *prep) closeSession(s *liveSession) {
	const stepBytes = 4 << 20
	paths := p.r.state.Ephemerals(s.id)
	for _, e := range s.ephemerals {
		paths = append(paths, e.path)
	}
	last := p.txn
	last.Kind, last.Op = txn.CloseSession, wire.OpCloseSession
	for _, text := range paths {
		path := []byte(text)
		n := p.pending.get(path)
		if !n.exists || n.lifetime != txn.Ephemeral || n.owner != s.id {
			continue
		}
		if p.txnBytes > min(stepBytes, 16*p.r.opts.BatchBytes) {
			p.txn = txn.Txn{Kind: txn.ClosingSession, Session: s.id, Changes: p.txn.Changes}
			p.emit()
			p.begin(txn.CloseSession)
		}
		p.remove(path, &n)
	}
	last.Changes = p.txn.Changes
	p.txn = last
	p.emit()
	s.closing = true
	delete(p.sessions.byID, s.id)
}
