package process

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/processtest"
	"github.com/paddock/paddock/internal/servertest"
)

const registerCount = 4

// register is a node's content.
type register struct {
	value   string
	version int32
}

// call is a write of value if the version matches, or with no value a sync and a read.
type call struct {
	key     int
	value   string
	version int32
}

type outcome struct {
	register
	refused, unknown bool
}

func registerModel() porcupine.Model {
	return porcupine.Model{
		Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
			byKey := make([][]porcupine.Operation, registerCount)
			for _, op := range history {
				key := op.Input.(call).key
				byKey[key] = append(byKey[key], op)
			}
			return byKey
		},
		Init: func() any { return register{} },
		Step: func(state, input, output any) (bool, any) {
			now, in, out := state.(register), input.(call), output.(outcome)
			switch next := (register{in.value, now.version + 1}); {
			case in.value == "":
				return out.register == now, now
			case in.version != -1 && in.version != now.version:
				return out.refused || out.unknown, now
			default:
				return out.unknown || !out.refused && out.version == next.version, next
			}
		},
	}
}

// recorder gathers the history of many clients.
type recorder struct {
	began   time.Time
	count   atomic.Int64
	mu      sync.Mutex
	history []porcupine.Operation
}

// work keeps a client on one server, so that a deposed leader has clients to mislead.
func (r *recorder) work(ctx context.Context, id int, address string, options ...client.Option) {
	rng := rand.New(rand.NewPCG(uint64(id), 1))
	var seen [registerCount]int32
	for sequence := 0; ctx.Err() == nil; {
		c, err := client.Connect(ctx, address, options...)
		if err != nil {
			continue
		}
		for ; ctx.Err() == nil && c.Err() == nil; sequence++ {
			in := call{key: rng.IntN(registerCount), version: -1}
			switch rng.IntN(4) {
			case 0:
				in.value, in.version = fmt.Sprint(id, ".", sequence), seen[in.key]
			case 1:
				in.value = fmt.Sprint(id, ".", sequence)
			}
			if out, ok := r.perform(ctx, c, id, in); ok && !out.refused {
				seen[in.key] = out.version
			}
			time.Sleep(time.Millisecond) // keeps the history within the checker's reach
		}
		c.Detach()
	}
}

func (r *recorder) perform(ctx context.Context, c *client.Client, id int, in call) (out outcome, ok bool) {
	path, began := fmt.Sprint("/register", in.key), time.Since(r.began)
	var err error
	if in.value == "" {
		synced, read := c.SyncAsync(ctx), c.GetAsync(ctx, path)
		node, readErr := read.Wait(ctx)
		out.register, err = register{string(node.Data), node.Stat.Version}, errors.Join(synced.Err(ctx), readErr)
	} else {
		var stat client.Stat
		stat, err = c.Set(ctx, path, []byte(in.value), in.version)
		out.version, out.refused = stat.Version, errors.Is(err, client.ErrBadVersion)
	}
	ended := time.Since(r.began)
	if ok = err == nil || out.refused; !ok {
		if in.value == "" || ctx.Err() == nil && !errors.Is(err, client.ErrOutcomeUnknown) {
			return out, false
		}
		out.unknown, ended = true, math.MaxInt64
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, porcupine.Operation{ClientId: id, Input: in, Call: int64(began), Output: out, Return: int64(ended)})
	r.count.Add(1)
	return out, ok
}

func (r *recorder) advance(t *testing.T) {
	target := r.count.Load() + 300
	servertest.Eventually(t, "the clients make progress", func() bool { return r.count.Load() >= target })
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
	setup := servertest.Connect(t, e.Addr())
	for key := range registerCount {
		must(t, setup.EnsurePath(servertest.Context(t), fmt.Sprint("/register", key)))
	}
	ctx, stop := context.WithCancel(t.Context())
	r := &recorder{began: time.Now()}
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for i, s := range e.Servers {
		clients.Go(func() { r.work(ctx, 2*i, s.Addr) })
		clients.Go(func() { r.work(ctx, 2*i+1, s.Addr, client.WithZooKeeperProtocol()) })
	}
	faults := []func(s *processtest.Server) (mend func()){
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
			r.advance(t)
			victim := pick()
			mend := fault(victim)
			waitForOtherLeader(t, e, victim)
			r.advance(t)
			mend()
			r.advance(t)
			e.WaitServing()
		}
	}
	stop()
	clients.Wait()
	t.Logf("checking %d operations", len(r.history))
	if result := porcupine.CheckOperationsTimeout(registerModel(), r.history, servertest.Patience); result != porcupine.Ok {
		t.Fatalf("the checker's verdict is %v", result)
	}
}

func TestRegisterModelRejectsAStaleRead(t *testing.T) {
	history := []porcupine.Operation{
		{Input: call{value: "new", version: -1}, Call: 0, Output: outcome{register: register{version: 1}}, Return: 1},
		{Input: call{}, Call: 2, Output: outcome{}, Return: 3},
	}
	if porcupine.CheckOperations(registerModel(), history) {
		t.Error("a read that misses an earlier write passes")
	}
}
