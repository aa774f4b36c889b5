package process

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

var fullSize = flag.Bool("full", false, "run the tests of slow links and pauses at full size, which takes minutes")

const megabit = 1_000_000

// sized returns the value for this run's size.
func sized[T any](quick, full T) T {
	if *fullSize {
		return full
	}
	return quick
}

// calmEnsemble is three servers that must get through a test with no election and no expiry.
type calmEnsemble struct {
	*processtest.Ensemble
	t      *testing.T
	ctx    context.Context
	leader *processtest.Server
	idlers []*client.Client
	logged map[*processtest.Server]int // bytes, when the calm began
}

func startCalmEnsemble(t *testing.T, lines ...string) *calmEnsemble {
	t.Parallel()
	lines = append([]string{sized("minSessionTimeout=2000", "")}, lines...)
	e := processtest.StartProxiedEnsemble(t, 3, lines...)
	ctx, cancel := context.WithTimeout(t.Context(), sized(servertest.Patience, 3*servertest.Patience))
	t.Cleanup(cancel)
	return &calmEnsemble{Ensemble: e, t: t, ctx: ctx, leader: e.Leader()}
}

// connect opens a session that outlasts any request of these tests.
func (e *calmEnsemble) connect(s *processtest.Server) *client.Client {
	return servertest.Connect(e.t, s.Addr, client.WithSessionTimeout(40*time.Second))
}

func (e *calmEnsemble) connectBriefly(s *processtest.Server) *client.Client {
	return servertest.Connect(e.t, s.Addr, client.WithSessionTimeout(sized(2*time.Second, 4*time.Second)))
}

// beginCalm gives each running server an idle session with the shortest timeout.
func (e *calmEnsemble) beginCalm() {
	e.logged = map[*processtest.Server]int{}
	for _, s := range e.Servers {
		if s.Running() {
			e.idlers = append(e.idlers, e.connectBriefly(s))
			e.logged[s] = len(s.Log())
		}
	}
}

func (e *calmEnsemble) throttleAll(speed processtest.Speed) {
	for _, s := range e.Servers {
		e.Throttle(s, speed)
	}
}

func (e *calmEnsemble) requireCalm() {
	e.t.Helper()
	for _, idler := range e.idlers {
		if err := idler.Sync(e.ctx); err != nil {
			e.t.Errorf("an idle session: %v", err)
		}
	}
	for s, start := range e.logged {
		for line := range strings.Lines(s.Log()[start:]) {
			if strings.Contains(line, "looking for a leader") {
				e.t.Fatalf("server %d: %s", s.ID, line)
			}
		}
	}
}

// timed runs work, and logs how long it took.
func (e *calmEnsemble) timed(what string, work func() error) {
	e.t.Helper()
	began := time.Now()
	if err := work(); err != nil {
		e.t.Errorf("%s: %v", what, err)
	}
	e.t.Logf("%s took %v", what, time.Since(began).Round(10*time.Millisecond))
}

// createAll pipelines count creates.
func (e *calmEnsemble) createAll(c *client.Client, prefix string, count, size int) error {
	var futures []*client.Future[client.Node]
	for i := range count {
		futures = append(futures, c.CreateAsync(e.ctx, fmt.Sprint(prefix, i), noise(size)))
	}
	for _, f := range futures {
		if err := f.Err(e.ctx); err != nil {
			return err
		}
	}
	return nil
}

// noise does not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestLargeValueCrossesSlowLinks(t *testing.T) {
	e := startCalmEnsemble(t)
	writer := e.connect(e.Follower())
	e.beginCalm()
	e.throttleAll(processtest.Speed{BitsPerSecond: 5 * megabit})
	e.timed("the set", func() error { return writer.SetAsync(e.ctx, "/", noise(1_000_000), client.AnyVersion).Err(e.ctx) })
	e.requireCalm()
}

func TestRecursiveDeleteCrossesSlowLinks(t *testing.T) {
	e := startCalmEnsemble(t)
	writer := e.connect(e.leader)
	nodes := sized(2000, 90_000)
	must(t, writer.EnsurePath(e.ctx, "/tree"))
	must(t, e.createAll(writer, "/tree/"+strings.Repeat("n", 300), nodes, 0))
	e.beginCalm()
	e.throttleAll(processtest.Speed{BitsPerSecond: sized(2, 100) * megabit})
	e.timed("the delete", func() error {
		return writer.DeleteTreeAsync(e.ctx, "/tree", client.AnyVersion, uint32(nodes+1)).Err(e.ctx)
	})
	e.requireCalm()
}

func TestSessionsOutliveTheWritesThatTheirFollowerForwards(t *testing.T) {
	e := startCalmEnsemble(t)
	follower := e.Follower()
	writer, waiter := e.connect(follower), e.connectBriefly(follower)
	e.beginCalm()
	e.Throttle(follower, processtest.Speed{BitsPerSecond: 5 * megabit})
	first := writer.CreateAsync(e.ctx, "/first", noise(256<<10))
	e.idlers = append(e.idlers, waiter)
	var waiting sync.WaitGroup
	waiting.Go(func() {
		// This write waits so long behind the others that its client connects again, and may give it up.
		_ = first.Err(e.ctx)
		_ = waiter.EnsurePath(e.ctx, "/late")
	})
	e.timed("the writes", func() error { return e.createAll(writer, "/n", sized(64, 240), 64<<10) })
	waiting.Wait()
	e.requireCalm()
}

// wipeFollower stops and wipes a follower, and grows the tree until only a snapshot can bring it back.
func (e *calmEnsemble) wipeFollower(writer *client.Client, treeBytes int) *processtest.Server {
	wiped := e.Follower()
	wiped.Kill()
	wiped.Wipe()
	segments, err := filepath.Glob(filepath.Join(e.leader.DataDir, "txnlog-0*"))
	must(e.t, err)
	must(e.t, e.createAll(writer, "/n", treeBytes>>16, 64<<10))
	servertest.Eventually(e.t, "the leader has purged its first segment", func() bool {
		must(e.t, writer.SetAsync(e.ctx, "/", noise(64<<10), client.AnyVersion).Err(e.ctx))
		_, err := os.Stat(segments[0])
		return err != nil
	})
	// The leader also keeps its last 8 MiB of batches in memory.
	for range 9 {
		must(e.t, writer.SetAsync(e.ctx, "/", make([]byte, 1_000_000), client.AnyVersion).Err(e.ctx))
	}
	for range 40 {
		must(e.t, writer.SetAsync(e.ctx, "/", nil, client.AnyVersion).Err(e.ctx))
	}
	return wiped
}

// rejoin starts a wiped server, and calls meanwhile until it serves.
func (e *calmEnsemble) rejoin(wiped *processtest.Server, meanwhile func() error) {
	e.beginCalm()
	e.logged[wiped] = len(wiped.Log())
	wiped.Start()
	e.timed("rejoining", func() (err error) {
		for ; err == nil && wiped.Field("Mode") == ""; time.Sleep(10 * time.Millisecond) {
			err = errors.Join(e.ctx.Err(), meanwhile())
		}
		return err
	})
	if installs := strings.Count(wiped.Log(), "installed the leader's snapshot"); installs != 1 {
		e.t.Fatalf("%d snapshots were installed", installs)
	}
	e.requireCalm()
}

func TestWipedFollowerRejoinsOverASlowLink(t *testing.T) {
	e := startCalmEnsemble(t, "snapCount=20", "logRetainBytes=1")
	wiped := e.wipeFollower(e.connect(e.leader), sized(2<<20, 30<<20))
	e.Throttle(wiped, processtest.Speed{BitsPerSecond: 6 * megabit})
	e.rejoin(wiped, func() error { return nil })
}

func TestSnapshotIsKeptWhileItIsSent(t *testing.T) {
	e := startCalmEnsemble(t, "snapCount=10", "logRetainBytes=1")
	writer := e.connect(e.leader)
	wiped := e.wipeFollower(writer, sized(12<<20, 60<<20))
	e.Throttle(wiped, processtest.Speed{BitsPerSecond: 50 * megabit, Delay: sized[time.Duration](100, 150) * time.Millisecond})
	e.rejoin(wiped, func() error { return writer.SetAsync(e.ctx, "/", nil, client.AnyVersion).Err(e.ctx) })
}

func TestLongPeerTimeoutIsHonoured(t *testing.T) {
	e := startCalmEnsemble(t, "peerTimeout=60000", "minSessionTimeout=40000")
	e.beginCalm()
	time.Sleep(sized(7*time.Second, 70*time.Second)) // heartbeats are 6 s apart
	e.requireCalm()
}

func TestPauseOfAllServersCostsNothing(t *testing.T) {
	e := startCalmEnsemble(t)
	e.beginCalm()
	for _, s := range e.Servers {
		s.Pause()
	}
	time.Sleep(sized(6*time.Second, 10*time.Second))
	for _, s := range e.Servers {
		s.Resume()
	}
	e.requireCalm()
}
