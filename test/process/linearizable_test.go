package process

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/registertest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// useRegisters keeps a client on one server, so that a deposed leader has clients to mislead.
func useRegisters(ctx context.Context, r *registertest.Recorder, id int, address string, options ...client.Option) {
	caller := r.NewCaller(id, rand.New(rand.NewPCG(uint64(id), 1)))
	for ctx.Err() == nil {
		c, err := client.Connect(ctx, address, options...)
		if err != nil {
			continue
		}
		for ctx.Err() == nil && c.Err() == nil {
			_ = caller.Call(ctx, c)      // faults fail calls
			time.Sleep(time.Millisecond) // keeps the history within the checker's reach
		}
		c.Detach()
	}
}

func awaitCalls(t *testing.T, r *registertest.Recorder) {
	target := r.Len() + 300
	servertest.Eventually(t, "the clients make progress", func() bool { return r.Len() >= target })
}

func waitForOtherLeader(t *testing.T, e *processtest.Ensemble, old *processtest.Server) {
	t.Helper()
	servertest.Eventually(t, "another server leads", func() bool {
		for _, s := range e.Servers {
			if s != old && s.Running() && s.Field("Mode") == "leader" {
				return true
			}
		}
		return false
	})
}

func TestHistoriesAreLinearizableUnderFaults(t *testing.T) {
	e := processtest.StartProxiedEnsemble(t, 3, "snapCount=700")
	ctx, stop := context.WithCancel(t.Context())
	r := registertest.NewRecorder()
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for i, s := range e.Servers {
		clients.Go(func() { useRegisters(ctx, r, 2*i, s.Addr) })
		clients.Go(func() { useRegisters(ctx, r, 2*i+1, s.Addr, client.WithZooKeeperProtocol()) })
	}
	faults := []func(s *processtest.Server) (heal func()){
		func(s *processtest.Server) func() { s.Kill(); return s.Start },
		func(s *processtest.Server) func() { s.Pause(); return s.Resume },
		func(s *processtest.Server) func() { e.Isolate(s); return e.Heal },
		func(s *processtest.Server) func() { // it hears the others, and they do not hear it
			for _, other := range e.Servers {
				if other != s {
					e.Partition(s, other)
				}
			}
			return e.Heal
		},
	}
	for _, fault := range faults {
		for _, pick := range []func() *processtest.Server{e.Leader, e.Follower} {
			awaitCalls(t, r)
			victim := pick()
			heal := fault(victim)
			waitForOtherLeader(t, e, victim)
			awaitCalls(t, r)
			heal()
			awaitCalls(t, r)
			e.WaitServing()
		}
	}
	stop()
	clients.Wait()
	t.Logf("checking %d operations", r.Len())
	must(t, r.Check(servertest.Patience))
}
