package state

import (
	"iter"
	"math"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// Session is the replicated part of a client's session. Apply may put a copy in
// its place, so a *Session must be looked up again after each Apply.
type Session struct {
	ID          int64
	Timeout     int32 // milliseconds
	Secret      txn.Secret
	Generation  uint32 // rises with each attach
	Seq         uint64 // of the last write applied in this generation
	LastWriteID int64  // the last applied request that can be resent
	Closing     bool

	// freezes is the State's count when this copy was made. If it is behind, a
	// FrozenSessions may hold the copy, and nothing may change it.
	freezes uint32
	results resultQueue
}

// Session returns the session with this id, or nil.
func (s *State) Session(id int64) *Session { return s.sessions[id] }

// SessionCount returns the number of sessions.
func (s *State) SessionCount() int { return len(s.sessions) }

// Sessions returns every session, sorted by id.
func (s *State) Sessions() []*Session { return s.sessionOrder.Values() }

// SessionsAfter yields, by rising id, the sessions whose ids follow id. Imported
// ids can be negative, so the start is math.MinInt64, which yields every session.
func (s *State) SessionsAfter(id int64) iter.Seq[*Session] {
	first := id
	if id != math.MinInt64 {
		first++
	}
	return func(yield func(*Session) bool) {
		if id != math.MaxInt64 {
			s.sessionOrder.Ascend(first, func(_ int64, session *Session) bool { return yield(session) })
		}
	}
}

// Result returns the kept result of a request, as wire.AppendReplyBody wrote
// it, or nil.
func (s *Session) Result(id int64) []byte { return s.results.find(id) }

// Results yields the kept results by rising request id.
func (s *Session) Results() iter.Seq2[int64, []byte] { return s.results.all }

func (s *State) recordWrite(session *Session, t *txn.Txn, reply *wire.Reply) {
	if t.Seq > 0 {
		session.Seq = t.Seq
	}
	if t.RequestID > 0 {
		session.LastWriteID = t.RequestID
		s.results.keep(&session.results, t.Acked, t.RequestID, reply)
	}
}

func (s *State) addSession(id int64, timeout int32, secret txn.Secret) *Session {
	session := &Session{ID: id, Timeout: timeout, Secret: secret, Generation: 1, freezes: s.freezes}
	s.storeSession(session)
	s.digest += session.digest()
	return session
}

func (s *State) storeSession(session *Session) {
	s.sessions[session.ID] = session
	s.sessionOrder.Set(session.ID, session)
}

func (s *State) removeSession(session *Session) {
	delete(s.sessions, session.ID)
	s.sessionOrder.Delete(session.ID)
	s.results.remove(&session.results)
	s.digest -= session.digest()
	s.lastSession = nil
}
