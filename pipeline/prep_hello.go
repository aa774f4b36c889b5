package pipeline

import (
	"crypto/subtle"

	"github.com/paddock/paddock/internal/ensemble/forward"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// prepHello opens a session, moves one to a new connection, or refuses.
func (p *prep) prepHello(hello *forward.Hello) {
	t := p.begin(txn.RefuseSession)
	t.Token = hello.Token
	isNew := hello.Session == 0
	if !isNew && p.message.from != p.opts.Zab.ID {
		p.metrics.revalidations.Add(1)
	}
	s := p.sessions.get(p.now, hello.Session)
	switch {
	case hello.LastZxid >= p.zxid:
		t.Failure.Err = wire.ErrRuntimeInconsistency
	// A new session's id is its zxid, which a session imported from ZooKeeper may have as its id already.
	case isNew && (p.sessions.count >= p.opts.MaxSessions || p.sessions.get(p.now, p.zxid) != nil):
		t.Failure.Err = wire.ErrLimitReached
	case isNew:
		s = p.sessions.open(p.zxid, hello.Secret)
		t.Kind = txn.OpenSession
		t.Secret = hello.Secret
	case s == nil || s.closing || subtle.ConstantTimeCompare(hello.Secret[:], s.secret[:]) != 1:
		t.Failure.Err = wire.ErrSessionExpired
	default:
		t.Kind = txn.AttachSession
	}
	if t.Failure.Err == wire.OK {
		p.sessions.attach(p.now, s, p.zxid, hello.Timeout)
		s.seen = lastSeen{at: p.now, server: p.message.from, hasServer: true}
		t.Session = s.id
		t.Generation = s.generation
		t.Timeout = p.sessions.timeoutToLog(p.now, s)
	}
	p.emit()
}
