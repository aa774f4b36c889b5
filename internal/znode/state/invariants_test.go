package state

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

func TestEachInvariantCanFail(t *testing.T) {
	find := func(s *State, path string) tree.Ref { return s.Tree.Find([]byte(path)) }
	for want, damage := range map[string]func(*State){
		"the digest":                      func(s *State) { s.Tree.SetData(find(s, "/e"), []byte("x")) },
		"the index of ephemerals":         func(s *State) { s.ephemerals.remove(1, find(s, "/e")) },
		"the owner of an ephemeral":       func(s *State) { s.removeSession(s.Session(1)) },
		"the count of ephemerals":         func(s *State) { s.ephemerals.add(1, tree.Root) },
		"a session's count of ephemerals": func(s *State) { s.ephemerals.counts[1]++ },
		"the index of expirable nodes":    func(s *State) { s.expirable.Delete(find(s, "/c")) },
		"the count of expirable nodes":    func(s *State) { s.expirable.Insert(tree.Root) },
		"the index of sessions":           func(s *State) { s.sessionOrder.Set(1, &Session{ID: 1}) },
		"the count of sessions":           func(s *State) { s.sessionOrder.Set(2, &Session{ID: 2}) },
		"the total of kept results":       func(s *State) { s.Session(1).results.head++ },
	} {
		t.Run(want, func(t *testing.T) {
			s := New()
			defer s.Close()
			s.Apply(&txn.Txn{Zxid: 1, Kind: txn.OpenSession, Session: 1}, nil)
			s.Apply(&txn.Txn{Zxid: 2, Op: wire.OpMulti, Session: 1, RequestID: 1, Changes: []txn.Change{
				{Op: wire.OpCreate, Path: []byte("/e"), Lifetime: txn.Ephemeral, Owner: 1},
				{Op: wire.OpCreate, Path: []byte("/c"), Lifetime: txn.Container},
			}}, nil)
			s.CheckInvariants()
			damage(s)
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want+" is wrong") {
					t.Errorf("the check ended with %s", got)
				}
			}()
			s.CheckInvariants()
		})
	}
}
