package state

import (
	"fmt"
	"maps"

	"github.com/paddock/paddock/internal/znode/txn"
)

// CheckInvariants recomputes all that the State and its tree keep as running
// totals or indexes, and panics on a difference. It is a read that visits every
// node and session, so callers guard it with invariants.Enabled.
func (s *State) CheckInvariants() {
	s.Tree.CheckInvariants()
	digest := s.checkNodes() + s.checkSessions()
	s.require(digest == s.digest, "the digest")
}

func (s *State) require(holds bool, what string) {
	if !holds {
		panic(fmt.Sprintf("state: %s is wrong at zxid %#x", what, s.Zxid))
	}
}

// checkNodes returns the nodes' part of the digest.
func (s *State) checkNodes() (digest uint64) {
	var ephemerals, expirable int
	counts := map[int64]int{}
	for path, r := range s.Tree.Walk([]byte("/"), nil) {
		m := s.Tree.Meta(r)
		digest += keyOf(path).node(&m, s.Tree.Data(r), s.Tree.ACL(r))
		switch m.Lifetime {
		case txn.Ephemeral:
			s.require(s.ephemerals.has(m.Owner, r), "the index of ephemerals")
			s.require(s.sessions[m.Owner] != nil, "the owner of an ephemeral")
			counts[m.Owner]++
			ephemerals++
		case txn.Container, txn.TTL:
			s.require(s.expirable.Contains(r), "the index of expirable nodes")
			expirable++
		}
	}
	s.require(ephemerals == s.EphemeralCount(), "the count of ephemerals")
	s.require(maps.Equal(counts, s.ephemerals.counts), "a session's count of ephemerals")
	s.require(expirable == s.expirable.Len(), "the count of expirable nodes")
	return digest
}

// checkSessions returns the sessions' part of the digest.
func (s *State) checkSessions() (digest uint64) {
	var results resultTotals
	for id, session := range s.sessions {
		ordered, _ := s.sessionOrder.Get(id)
		s.require(ordered == session, "the index of sessions")
		digest += session.digest()
		results.add(&session.results)
	}
	s.require(s.sessionOrder.Len() == len(s.sessions), "the count of sessions")
	s.require(results == s.results, "the total of kept results")
	return digest
}
