//go:build chaos && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/registertest"
)

// shortSession is a timeout that the longer faults outlast.
const shortSession = 1500 * time.Millisecond

// session is a client that is replaced when its session has ended, and only then.
type session struct {
	address string
	options []client.Option
	current *client.Client
}

func (s *session) connect(ctx context.Context, options ...client.Option) (*client.Client, error) {
	return client.Connect(ctx, s.address, slices.Concat(s.options, options)...)
}

func (s *session) get(ctx context.Context) (_ *client.Client, err error) {
	if s.current == nil || s.current.Err() != nil {
		s.current, err = s.connect(ctx)
	}
	return s.current, err
}

func (s *session) close() {
	if s.current != nil {
		s.current.Close()
	}
}

// worker repeats one step of a workload. Faults fail steps, so an error is only a lack of progress.
type worker struct {
	session
	name    string
	rng     *rand.Rand
	wake    chan struct{}
	steps   atomic.Int64
	lastErr atomic.Pointer[error]
}

type step func(context.Context, *client.Client) error

// records is a list that many workers add to.
type records[T any] struct {
	mu  sync.Mutex
	all []T
}

func (r *records[T]) add(record T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = append(r.all, record)
}

// workload is the clients, and what they saw. A record that is a pointer grows until its worker stops.
type workload struct {
	began      time.Time
	workers    []*worker
	busy, late []*worker // woken before a fault starts, and before it ends
	stop       func()

	registers        *registertest.Recorder
	sessions         records[*[]request]
	ledger           records[entry]
	oneShots         records[*oneShot]
	persistents      records[*[]watchedRead]
	streams          records[*[]int32]
	holds            records[lockHold]
	ephemeralLookups records[ephemeralLookup]
}

func addresses(nodes []*node) string {
	var all []string
	for _, n := range nodes {
		all = append(all, n.Addr)
	}
	return strings.Join(all, ",")
}

func startWorkload(ctx context.Context, nodes []*node, seed uint64) *workload {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	l := &workload{began: time.Now(), registers: registertest.NewRecorder()}
	l.stop = func() {
		cancel()
		running.Wait()
	}
	start := func(job string, pace time.Duration, s session, prepare func(*worker) step) {
		id := len(l.workers) + 1
		w := &worker{
			session: s,
			name:    fmt.Sprint(job, id),
			rng:     rand.New(rand.NewPCG(seed, uint64(id))),
			wake:    make(chan struct{}),
		}
		l.workers = append(l.workers, w)
		next := prepare(w)
		running.Go(func() { w.repeat(ctx, pace, next) })
	}
	useRegisters := func(w *worker) step { return l.registers.NewCaller(len(l.workers), w.rng).Call }
	readRegisters := func(w *worker) step { return l.registers.NewCaller(len(l.workers), w.rng).Read }
	const ms = time.Millisecond
	anywhere := addresses(nodes)
	for _, protocol := range [][]client.Option{nil, {client.WithZooKeeperProtocol()}} {
		withTimeout := func(address string, timeout time.Duration) session {
			return session{address: address, options: append(slices.Clone(protocol), client.WithSessionTimeout(timeout))}
		}
		steady, brief := withTimeout(anywhere, 4*time.Second), withTimeout(anywhere, shortSession)
		for _, n := range nodes { // so that a deposed leader has clients to mislead
			start("registers", 60*ms, withTimeout(n.Addr, 4*time.Second), useRegisters)
		}
		start("order", 100*ms, steady, l.pipeline)
		start("ledger", 100*ms, steady, l.appendToLedger)
		start("change", 60*ms, steady, changeWatched)
		start("one-shot", 30*ms, steady, l.watchOnce)
		start("persistent", 50*ms, steady, l.watchAlways)
		for range 2 {
			start("lock", 100*ms, brief, l.takeLock)
			start("ephemeral", 200*ms, steady, l.checkEphemeralLifetime)
		}
	}
	start("stream", 0, session{address: anywhere}, l.followStream)
	start("churn", 100*ms, session{address: anywhere}, churn)
	l.busy = l.workers
	// A busy client is stuck from a fault's start in a call that may take effect
	// back then. Only a read that begins after a new leader's writes can be stale.
	for _, n := range nodes {
		start("late reader", 2*time.Second, session{address: n.Addr}, readRegisters)
	}
	l.late = l.workers[len(l.busy):]
	return l
}

func (w *worker) repeat(ctx context.Context, pace time.Duration, next step) {
	defer w.close()
	for ctx.Err() == nil {
		c, err := w.get(ctx)
		if err == nil {
			err = next(ctx, c)
		}
		if err == nil {
			w.steps.Add(1)
		} else {
			w.lastErr.Store(&err)
			sleep(ctx, 20*time.Millisecond)
		}
		select {
		case <-ctx.Done():
		case <-w.wake:
		case <-time.After(w.upTo(2 * pace)):
		}
	}
}

// wakeAll cuts short the workers' pause between steps. Paced clients seldom have a request in flight otherwise.
func wakeAll(workers []*worker) {
	for _, w := range workers {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

func (w *worker) upTo(d time.Duration) time.Duration {
	return time.Duration(w.rng.Int64N(int64(d) + 1))
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func outcomeOf(err error) outcome {
	switch {
	case err == nil:
		return acknowledged
	case errors.Is(err, client.ErrOutcomeUnknown):
		return unknown
	}
	return refused
}
