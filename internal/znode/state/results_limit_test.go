package state

import (
	"testing"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

func TestKeptResultsAreBoundedAcrossSessions(t *testing.T) {
	s := New()
	defer s.Close()
	apply := func(t txn.Txn) {
		t.Zxid = s.Zxid + 1
		s.Apply(&t, nil)
	}
	failure := txn.Failure{Err: wire.ErrNoNode, Path: make([]byte, 16_000)}
	// kept opens a session that acknowledges nothing, and returns how many of its results stay.
	kept := func(id, writes int64) (count int64) {
		apply(txn.Txn{Kind: txn.OpenSession, Session: id})
		for request := range writes {
			apply(txn.Txn{Op: wire.OpDelete, Session: id, RequestID: request + 1, Failure: failure})
		}
		for range s.Session(id).Results() {
			count++
		}
		return count
	}
	for id := int64(1); id <= 16; id++ {
		if count := kept(id, 520); count != 520 {
			t.Fatalf("session %d keeps only %d results", id, count)
		}
	}
	kept(17, 520)
	if count := kept(18, 100); count != 17 {
		t.Errorf("past 128 MiB a session keeps %d results", count)
	}
	for id := int64(19); id < 300; id++ {
		kept(id, 17)
	}
	if count := kept(300, 100); count != 0 {
		t.Errorf("past 192 MiB a session keeps %d large results", count)
	}
	failure.Path = failure.Path[:600]
	if count := kept(301, 100); count != 2 {
		t.Errorf("past 192 MiB a session keeps %d small results", count)
	}
	for id := int64(1); id <= 301; id++ {
		apply(txn.Txn{Kind: txn.CloseSession, Session: id})
	}
	if s.results != (resultTotals{}) {
		t.Errorf("with no session left, the count is %+v", s.results)
	}
}

func TestManySessionsGiveBackTheRoomOfLargeResults(t *testing.T) {
	s := New()
	defer s.Close()
	apply := func(t txn.Txn) {
		t.Zxid = s.Zxid + 1
		s.Apply(&t, nil)
	}
	large, room := txn.Failure{Err: wire.ErrNoNode, Path: make([]byte, 1_000_000)}, 0
	for id := int64(1); id <= 200; id++ {
		apply(txn.Txn{Kind: txn.OpenSession, Session: id})
		apply(txn.Txn{Op: wire.OpDelete, Session: id, RequestID: 1, Failure: large})
		apply(txn.Txn{Op: wire.OpDelete, Session: id, RequestID: 2, Acked: 1, Failure: txn.Failure{Err: wire.ErrNoNode}})
		room += cap(s.Session(id).results.bodies)
	}
	if room > 66<<20 {
		t.Errorf("sessions that keep a few bytes each hold %d MiB", room>>20)
	}
}
