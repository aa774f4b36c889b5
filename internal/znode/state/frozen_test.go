package state_test

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/paddock/paddock/internal/testkit/statetest"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

func TestFrozenSessionsNeverChange(t *testing.T) {
	for seed := range uint64(6) {
		// The twin is never frozen, so it shows what the sessions should be.
		s, twin := state.New(), state.New()
		churn, twinChurn := statetest.NewChurn(seed, 300), statetest.NewChurn(seed, 300)
		var checks []func()
		var readers sync.WaitGroup
		for range 8 {
			churn.Apply(s, 1500)
			twinChurn.Apply(twin, 1500)
			s.CheckInvariants()
			want := statetest.DescribeSessions(twin.SessionsAfter(math.MinInt64))
			// Two freezes and a read overlap, as the read lock allows.
			var frozen state.FrozenSessions
			var locked sync.WaitGroup
			locked.Go(func() { frozen = s.FreezeSessions() })
			locked.Go(func() { s.FreezeSessions() })
			live := statetest.DescribeSessions(s.SessionsAfter(math.MinInt64))
			locked.Wait()
			if !slices.Equal(live, want) {
				t.Fatalf("seed %d: freezing has changed the live sessions", seed)
			}
			check := func() {
				if !slices.Equal(statetest.DescribeSessions(frozen.All()), want) {
					t.Errorf("seed %d: the frozen sessions have changed", seed)
				}
			}
			readers.Go(check) // beside the next round's writes
			checks = append(checks, check)
		}
		readers.Wait()
		s.Close()
		twin.Close()
		for _, check := range checks {
			check()
		}
	}
}

func TestFreezingAndTheNextWriteCopyLittle(t *testing.T) {
	s := withSession(t)
	for id := range int64(50_000) {
		apply(s, txn.Txn{Kind: txn.OpenSession, Session: id + 2})
	}
	large := txn.Failure{Err: wire.ErrNoNode, Path: make([]byte, 4<<20)}
	apply(s, txn.Txn{Op: wire.OpDelete, Session: 1, RequestID: 1, Failure: large})
	write := func(id int64) { apply(s, txn.Txn{Op: wire.OpMulti, Session: 1, RequestID: id}) }
	write(2) // leaves the queue room for the next

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.FreezeSessions()
	write(3)
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 16<<10 {
		t.Errorf("they allocated %d bytes", bytes)
	}
}
