package pipeline

import (
	"bytes"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/vfs"
)

// maxRounds is far more than any test's work takes, so only a step that spins reaches it.
const maxRounds = 100_000

// rig runs one standalone replica on the test's goroutine, with a clock that the test moves.
type rig struct {
	testing.TB
	*Replica
	fs      *vfs.Mem
	clock   time.Time
	log     bytes.Buffer
	network fakeNetwork
	callers []*caller

	woken      [Workers]bool
	wokenLanes []bool
	blocked    [Workers]bool // these get no steps, as if stuck in a system call

	steps     [Workers]int
	laneSteps int
	afterStep func() // runs after each step of a worker or a lane
}

type fakeNetwork struct{ dropped []uint64 }

func (*fakeNetwork) Send(zab.Envelope)          {}
func (*fakeNetwork) DiscardBulk(uint64)         {}
func (*fakeNetwork) Flush()                     {}
func (*fakeNetwork) SetMembers([]member.Member) {}
func (n *fakeNetwork) Drop(id uint64)           { n.dropped = append(n.dropped, id) }

var testStart = time.Unix(1_800_000_000, 0)

// testOptions are those of a standalone server whose clock stands still, and whose wakes go nowhere.
func testOptions(logger *slog.Logger) Options {
	alone := member.Set{Members: []member.Member{{ID: 1}}}
	return Options{
		Store: store.Options{
			Folders:         store.Folders{DataDir: "/data", LogDir: "/data"},
			Listed:          alone,
			RetainSnapshots: 3,
			Rand:            rand.New(rand.NewPCG(1, 1)),
			Logger:          logger,
		},
		Zab: zab.Config{
			ID:           1,
			Listed:       alone,
			Timeout:      time.Second,
			DiskDeadline: 5 * time.Second,
			WindowBytes:  1 << 20,
			CounterLimit: math.MaxInt32,
			Rand:         rand.New(rand.NewPCG(2, 2)),
			Logger:       logger,
		},
		Clock:    func() time.Time { return testStart },
		Secrets:  rand.NewChaCha8([32]byte{}),
		Wake:     func(Worker) {},
		RunCore:  func() {},
		WakeLane: func(int) {},
		Logger:   logger,

		Lanes:             1,
		LaneBounds:        session.DefaultBounds(),
		MinSessionTimeout: 4 * time.Second,
		MaxSessionTimeout: 40 * time.Second,
		MaxSessions:       100,
		MaxWatches:        1000,
		MaxRequestBytes:   1 << 20,
		BufferBytes:       128 << 20,
		BatchBytes:        256 << 10,
		UncommittedBytes:  8 << 20,
		SlowSync:          time.Second,
		SnapshotMinBytes:  64 << 20,
		SnapshotMaxBytes:  math.MaxInt64,
		SweepInterval:     time.Minute,
		SweepPerMinute:    1000,
	}
}

func newRig(t testing.TB, adjust func(*Options)) *rig {
	g := &rig{TB: t, fs: vfs.NewMem(), clock: testStart}
	o := testOptions(slog.New(slog.NewTextHandler(&g.log, nil)))
	o.Store.FS = g.fs
	o.Network = &g.network
	o.Clock = func() time.Time { return g.clock }
	o.Wake = func(w Worker) { g.woken[w] = true }
	o.RunCore = func() { o.Wake(Core) }
	o.WakeLane = func(lane int) { g.wokenLanes[lane] = true }
	if adjust != nil {
		adjust(&o)
	}
	g.wokenLanes = make([]bool, o.Lanes)
	g.open(o)
	t.Cleanup(func() {
		// A panic may leave the lock held, and would then show only as a hang in Close.
		if g.state.TryLock() {
			g.state.Unlock()
			g.Close()
		}
	})
	return g
}

func (g *rig) open(o Options) {
	replica, err := Open(o)
	if err != nil {
		g.Fatal(err)
	}
	g.Replica = replica
	g.woken[Core] = true
	g.settle()
}

// restart is kill -9 and a new start.
func (g *rig) restart() {
	for _, c := range g.callers {
		c.socket.Close()
	}
	g.callers = nil
	o := g.opts
	g.fs = g.fs.Kill()
	g.Close()
	o.Store.FS = g.fs
	g.open(o)
}

// round gives one step to each worker and lane that has asked for one, and reports whether any had.
func (g *rig) round() (busy bool) {
	for w := range Workers {
		if g.woken[w] && !g.blocked[w] {
			g.stepWorker(w)
			busy = true
		}
	}
	for lane := range g.wokenLanes {
		if g.wokenLanes[lane] {
			g.stepLane(lane)
			busy = true
		}
	}
	return busy
}

func (g *rig) stepWorker(w Worker) {
	g.woken[w] = false
	more, err := g.Step(w)
	if err != nil {
		g.Fatal(err)
	}
	g.woken[w] = g.woken[w] || more
	g.steps[w]++
	if g.afterStep != nil {
		g.afterStep()
	}
}

func (g *rig) stepLane(lane int) {
	g.wokenLanes[lane] = false
	more := g.Lanes()[lane].Step()
	g.wokenLanes[lane] = g.wokenLanes[lane] || more
	g.laneSteps++
	if g.afterStep != nil {
		g.afterStep()
	}
}

// settle runs rounds until nobody asks for a step. It wakes nobody itself, so a lost wake shows.
func (g *rig) settle() {
	for rounds := 0; g.round(); rounds++ {
		if rounds == maxRounds {
			g.Fatalf("still spinning: workers %v, lanes %v", g.woken, g.wokenLanes)
		}
	}
}

// runUntil stops between two rounds, in the midst of the work, and returns how many it ran.
func (g *rig) runUntil(what string, done func() bool) (rounds int) {
	g.Helper()
	for ; !done(); rounds++ {
		if rounds == maxRounds || !g.round() {
			g.Fatalf("after %d rounds it is still not true that %s", rounds, what)
		}
	}
	return rounds
}

func (g *rig) pass(d time.Duration) {
	end := g.clock.Add(d)
	for g.clock.Before(end) {
		g.clock = g.clock.Add(g.Beat())
		g.woken[Core] = true
		g.settle()
	}
}

// largestChange returns the most that a figure will have moved in any one step from now on.
func (g *rig) largestChange(figure func() int) *int {
	largest := 0
	before := figure()
	g.afterStep = func() {
		now := figure()
		largest = max(largest, now-before, before-now)
		before = now
	}
	return &largest
}

// forward gives the leader a message as if from a follower.
func (g *rig) forward(from uint64, message []byte) {
	g.core.takeForward(zab.Forward{From: from, Body: message})
	g.woken[Core] = true
}

func (g *rig) logged(text string) bool { return strings.Contains(g.log.String(), text) }

// passUntilExpiry stops just after the step in which a session expires.
func (g *rig) passUntilExpiry() {
	g.Helper()
	for beats := 0; beats < maxRounds; beats++ {
		g.clock = g.clock.Add(g.Beat())
		g.stepWorker(Core)
		if g.metrics.expired.Load() > 0 {
			return
		}
		g.settle()
	}
	g.Fatal("no session expires")
}
