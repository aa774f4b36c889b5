package state

import (
	"iter"

	"github.com/tidwall/btree"
)

// FrozenSessions is the sessions, with their kept results, as they were at one
// zxid. It needs no lock and no release, and stays good after the State is closed.
//
// It shares its memory with the State, which copies on write: the B-tree copies
// the pages that it changes, Apply replaces a session before its first change,
// and a queue of results leaves its buffers before it would overwrite them.
type FrozenSessions struct {
	order *btree.Map[int64, *Session]
}

// FreezeSessions returns the sessions as they are now, in constant time. The
// read lock is enough: it writes only what no other read looks at.
func (s *State) FreezeSessions() FrozenSessions {
	s.freezeMu.Lock()
	defer s.freezeMu.Unlock()
	s.freezes++
	return FrozenSessions{s.sessionOrder.Copy()}
}

// All yields the sessions by rising id.
func (f FrozenSessions) All() iter.Seq[*Session] {
	return func(yield func(*Session) bool) {
		f.order.Scan(func(_ int64, session *Session) bool { return yield(session) })
	}
}

// replaceFrozen puts a copy in the place of a session that a FrozenSessions may
// hold, and returns it. The results are shared, so their size costs nothing here.
func (s *State) replaceFrozen(frozen *Session) *Session {
	session := *frozen
	session.freezes = s.freezes
	session.results.shared = true
	s.storeSession(&session)
	return &session
}
