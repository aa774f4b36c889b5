// Package sim runs whole ensembles of production replicas on one goroutine,
// with a virtual clock, network and disks. A seed decides everything, so a
// failure can be replayed exactly.
//
// A run has two phases. In the first, faults strike while clients work. In the
// second, one quorum is healed, all other faults stay for good, and every client
// must get its writes through. Throughout, each server and each reply is checked
// against a ledger and a naive model that are kept outside the servers.
package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"
)

const (
	peerTimeout  = time.Second
	diskDeadline = 2 * peerTimeout
	// patience is how long a healed quorum may take to serve every client.
	patience = 40 * peerTimeout
	// maxEvents ends a run whose servers keep busy without time passing.
	maxEvents = 2_000_000
)

// world is one run.
type world struct {
	scenario
	clock
	rng    *rand.Rand
	trace  io.Writer
	counts Counts

	servers []*server // server id is at id-1
	clients []*client
	conns   []*conn
	ledger  ledger
	model   model

	reconfigs []*op
	editor    editor
	healed    bool
	// gentleLeaders is how many leaders there had been when a gentle run's faults began.
	gentleLeaders int
	healedServers []*server
}

// violation is the panic by which a checker ends a run.
type violation string

// Run simulates one seed, and describes each step to trace unless that is nil.
func Run(seed uint64, trace io.Writer) (Counts, error) {
	rng := rand.New(rand.NewPCG(seed, 0x5eed))
	return run(newScenario(seed, rng), rng, trace)
}

func run(s scenario, rng *rand.Rand, trace io.Writer) (counts Counts, err error) {
	w := &world{scenario: s, rng: rng, trace: trace}
	defer func() {
		switch cause := recover().(type) {
		case nil:
			w.release()
		case violation:
			err = fmt.Errorf("at %v: %s", w.now, cause)
		default:
			err = fmt.Errorf("at %v: panic: %v\n%s", w.now, cause, debug.Stack())
		}
		counts = w.counts
	}()
	w.tracef("%+v", s)
	w.begin()
	w.runUntil(w.length, func() bool { return false })
	w.heal()
	if !w.runUntil(w.now+patience, w.recovered) {
		w.failf("no progress with a healed quorum\n%s", w.describe())
	}
	w.countIf(w.counts[writes] >= 500, longHistories)
	w.countIf(w.counts[leaders] >= 20, manyEpochs)
	w.checkGentle()
	if w.watchCalm {
		w.checkCalm()
	}
	return w.counts, nil
}

func (w *world) begin() {
	w.ledger = newLedger(w)
	w.model = newModel(w)
	w.addServers()
	for id := range w.clientCount {
		w.addClient(id)
	}
	if len(w.faults) > 0 {
		w.after(w.upTo(w.faultGap), w.strike)
	}
	if w.edits {
		w.edit()
	}
	if w.restartEvery > 0 {
		w.after(w.restartEvery, w.restartInTurn)
	}
}

func (w *world) runUntil(end time.Duration, done func() bool) bool {
	for !done() {
		if !w.step(end) {
			return false
		}
		if w.scheduled > maxEvents {
			w.failf("the servers never come to rest\n%s", w.describe())
		}
	}
	return true
}

func (w *world) release() {
	for _, s := range w.servers {
		if s.process != nil {
			s.end()
		}
	}
}

func (w *world) describe() (text string) {
	for _, s := range w.servers {
		text += s.describe() + "\n"
	}
	for _, c := range w.clients {
		text += fmt.Sprintf("%v: session %#x, %d writes since the healing\n", c, c.session, c.healedWrites)
	}
	return text
}

func (w *world) failf(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.6f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) oneIn(n int) bool { return n > 0 && w.rng.IntN(n) == 0 }

func (w *world) upTo(d time.Duration) time.Duration { return 1 + time.Duration(w.rng.Int64N(int64(d))) }

// lag is a delay that is mostly below usual, and now and then far above it.
func (w *world) lag(usual time.Duration) time.Duration {
	if !w.healed && w.oneIn(w.spikeOdds) {
		return w.upTo(peerTimeout / 3)
	}
	return w.upTo(usual)
}

func (w *world) newRand() *rand.Rand { return rand.New(rand.NewPCG(w.rng.Uint64(), w.rng.Uint64())) }

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }
