package pipeline

import (
	"crypto/subtle"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// sessionTable is the leader's view of the sessions, proposed changes included.
type sessionTable struct {
	byID     map[int64]*liveSession
	earliest time.Time // no deadline is before this
	overdue  []int64   // to be closed, unless they are renewed first
	closes   []*closeJob
	creators []*liveSession // the owner of each pending ephemeral, oldest first
}

type liveSession struct {
	id         int64
	secret     txn.Secret
	generation uint32
	attachedAt int64 // the zxid of that generation's handshake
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

func (t *sessionTable) noteEphemeral(s *liveSession, path []byte, zxid int64) {
	s.ephemerals = append(s.ephemerals, pendingEphemeral{string(path), zxid})
	t.creators = append(t.creators, s)
}

// forgetApplied lets go of the paths of ephemerals that have reached the tree.
func (t *sessionTable) forgetApplied(applied int64) {
	for len(t.creators) > 0 && t.creators[0].ephemerals[0].zxid <= applied {
		s := t.creators[0]
		s.ephemerals[0], t.creators[0] = pendingEphemeral{}, nil
		s.ephemerals, t.creators = s.ephemerals[1:], t.creators[1:]
	}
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
			p.sessions.closes = append(p.sessions.closes, p.newCloseJob(p.sessions.byID[s.ID], txn.Txn{Session: s.ID}))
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
		s.generation, s.attachedAt, s.seq, s.timeout = s.generation+1, p.nextZxid(), 0, timeout
		p.renew(s.id)
		t.Session, t.Generation, t.Timeout = s.id, s.generation, int32(timeout.Milliseconds())
	}
	p.emit()
}
