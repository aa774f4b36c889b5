package recipe

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

const shortSession = time.Second

// chaos runs every recipe at once, each checking its safety property, while faults are dealt.
type chaos struct {
	t       *testing.T
	ctx     context.Context // ends when the actors are to stop
	address string
	options []client.Option
	witness *client.Client // suffers only what the servers do
	actors  []*actor
	running sync.WaitGroup
	checks  []func(context.Context) // run after the actors have stopped
}

// actor repeats a step, with a new session whenever its last has expired.
type actor struct {
	*chaos
	name   string
	c      *client.Client
	link   link
	random *rand.Rand
	steps  atomic.Int64
	mortal bool
	doomed atomic.Bool
}

// spawn starts actors. The first is the one whose session is made to expire.
func (w *chaos) spawn(name string, count int, step func(ctx context.Context, a *actor) error) {
	for i := range count {
		a := &actor{chaos: w, name: fmt.Sprint(name, i), mortal: i == 0, random: rand.New(rand.NewPCG(1, uint64(len(w.actors))))}
		w.actors = append(w.actors, a)
		w.running.Go(func() {
			for w.ctx.Err() == nil {
				a.live(step)
			}
		})
	}
}

func (a *actor) live(step func(context.Context, *actor) error) {
	options := append([]client.Option{client.WithSessionTimeout(shortSession), client.WithDialer(a.link.dial)}, a.options...)
	c, err := client.Connect(a.ctx, a.address, options...)
	if err != nil {
		return
	}
	defer c.Close()
	a.c = c
	for a.ctx.Err() == nil {
		switch err := step(a.ctx, a); {
		case err == nil:
			a.steps.Add(1)
			time.Sleep(time.Duration(a.random.IntN(20)) * time.Millisecond) // or quick recipes would crowd out the rest
		case c.Err() != nil || a.ctx.Err() != nil || errors.Is(err, client.ErrSessionExpired):
			return
		case errors.Is(err, ErrNodeDeleted), errors.Is(err, client.ErrFenced), errors.Is(err, client.ErrNoNode):
			// A read may show that the session's nodes have gone before the client hears why.
			if err := a.confirmSession(); errors.Is(err, client.ErrSessionExpired) || a.ctx.Err() != nil {
				return
			}
			a.t.Errorf("%s, with a live session: %v", a.name, err)
			return
		case !errors.Is(err, context.DeadlineExceeded):
			a.t.Errorf("%s: %v", a.name, err)
			return
		}
	}
}

func (a *actor) confirmSession() error {
	p := place{client: a.c}
	return p.retry(a.ctx, func() error {
		_, err := a.c.Multi(a.ctx, client.CheckOp("/", client.AnyVersion))
		return err
	})
}

// mayExpire cuts a doomed actor off until its session has expired, and then lets it go on unawares.
func (a *actor) mayExpire() (expired bool) {
	if !a.doomed.Load() {
		return false
	}
	sign := (&place{client: a.c, path: "/alive"}).newTicket("/alive", "")
	if sign.create(a.ctx, nil) != nil {
		return false
	}
	a.link.goDown()
	witness := place{client: a.witness}
	if err := errors.Join(witness.sync(a.ctx), witness.awaitDeletion(a.ctx, sign.node)); err != nil && a.ctx.Err() == nil {
		a.t.Errorf("%s: %v", a.name, err)
	}
	a.link.comeUp()
	a.doomed.Store(false)
	return true
}

// impatient sometimes gives up within moments, at any stage of an acquisition.
// A node left behind by that would stop its recipe's progress.
func (a *actor) impatient(ctx context.Context) (context.Context, context.CancelFunc) {
	if a.random.IntN(4) == 0 {
		return context.WithTimeout(ctx, time.Duration(a.random.IntN(5000))*time.Microsecond)
	}
	return context.WithCancel(ctx)
}

func (w *chaos) awaitProgress(after string) {
	w.t.Helper()
	targets := make([]int64, len(w.actors))
	for i, a := range w.actors {
		targets[i] = a.steps.Load() + 2
	}
	for i, a := range w.actors {
		servertest.Eventually(w.t, a.name+" goes on after "+after, func() bool { return a.steps.Load() >= targets[i] || w.t.Failed() })
	}
}

// cutConnections loses the replies to requests that have applied.
func (w *chaos) cutConnections() {
	for _, a := range w.actors {
		a.link.dropReplies()
	}
	_ = w.witness.Sync(w.ctx) // only to let some requests pass
	for _, a := range w.actors {
		a.link.cut()
	}
}

func (w *chaos) expireSessions() {
	for _, a := range w.actors {
		a.doomed.Store(a.mortal)
	}
	for _, a := range w.actors {
		servertest.Eventually(w.t, a.name+" has lost its session", func() bool { return !a.doomed.Load() || w.t.Failed() })
	}
}

// runChaos deals cut connections, expiries and each of serverFaults.
func runChaos(t *testing.T, address string, options []client.Option, serverFaults ...func()) {
	ctx, stop := context.WithCancel(t.Context())
	w := &chaos{t: t, ctx: ctx, address: address, options: options}
	w.witness = servertest.Connect(t, address, append([]client.Option{client.WithSessionTimeout(time.Minute)}, options...)...)
	defer w.running.Wait()
	defer stop()
	for _, start := range []func(*chaos){
		mutexWorkload, rwMutexWorkload, semaphoreWorkload, electionWorkload, barrierWorkload, doubleBarrierWorkload,
		counterWorkload, queueWorkload, groupWorkload, cacheWorkload, configWorkload,
	} {
		start(w)
	}
	w.awaitProgress("the start")
	w.expireSessions()
	w.awaitProgress("expiries")
	for _, fault := range serverFaults {
		w.cutConnections()
		w.awaitProgress("cut connections")
		fault()
		w.awaitProgress("a server's failure")
	}
	stop()
	w.running.Wait()
	for _, check := range w.checks {
		check(servertest.Context(t))
	}
}

// inBothProtocols runs a test in parallel in each.
func inBothProtocols(t *testing.T, test func(t *testing.T, options ...client.Option)) {
	t.Parallel()
	t.Run("native", func(t *testing.T) { t.Parallel(); test(t) })
	t.Run("zookeeper", func(t *testing.T) { t.Parallel(); test(t, client.WithZooKeeperProtocol()) })
}

func quickConfig() server.Config {
	return server.Config{TickTime: 100 * time.Millisecond, MaxSessionTimeout: 10 * time.Minute, InitLimit: 100, SyncLimit: 50, NoSync: true}
}

func TestSafetyThroughRestarts(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, options ...client.Option) {
		e := servertest.StartEnsemble(t, 3, quickConfig())
		restart := func(mode string) func() {
			return func() {
				var at int
				servertest.Eventually(t, "there is a "+mode, func() bool {
					at = (at + 1) % len(e)
					return e[at].Mode() == mode
				})
				if err := e[at].Close(); err != nil {
					t.Fatal(err)
				}
				e[at] = servertest.Start(t, e[at].Config())
			}
		}
		runChaos(t, e.Addr(), options, restart("leader"), restart("follower"))
	})
}

func TestSafetyThroughKills(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and runs the server")
	}
	inBothProtocols(t, func(t *testing.T, options ...client.Option) {
		e := processtest.StartEnsemble(t, 3, "tickTime=100", "initLimit=100", "syncLimit=50", "maxSessionTimeout=60000", "maxClientCnxns=0")
		killLeader := func() {
			leader := e.Leader()
			leader.Kill()
			e.Leader()
			leader.Start()
			e.WaitServing()
		}
		runChaos(t, e.Addr(), options, killLeader, killLeader)
	})
}
