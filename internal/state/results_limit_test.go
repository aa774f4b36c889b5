package state

import (
	"testing"

	"github.com/paddock/paddock/internal/txn"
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
	if count := kept(300, 100); count != 1 {
		t.Errorf("past 192 MiB a session keeps %d results", count)
	}
	for id := int64(1); id <= 300; id++ {
		apply(txn.Txn{Kind: txn.CloseSession, Session: id})
	}
	if s.resultBytes != 0 {
		t.Errorf("%d bytes are counted with no session left", s.resultBytes)
	}
}
