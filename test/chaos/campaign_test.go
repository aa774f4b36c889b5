//go:build chaos && linux

package chaos

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
)

var (
	faultsFlag = flag.Int("faults", 1000, "inject at least this many faults")
	seedFlag   = flag.Uint64("seed", 0, "the seed of the faults' plan and the clients' choices; 0 picks one")
	forFlag    = flag.Duration("for", 0, "start no round after this long, however few the faults; 0 is no limit")
	keepFlag   = flag.Bool("keep", false, "keep the logs and data folders of a run that passes too")
)

// waitTimeout bounds each wait for progress. It is long, since the machine may be busy.
const waitTimeout = 90 * time.Second

// A recovery that takes longer than slowRecovery is logged, but does not fail the test.
const slowRecovery = 5 * time.Second

type campaign struct {
	t       *testing.T
	network *network
	nodes   []*node
	load    *workload

	admin         session
	reconfiguring atomic.Bool
	storms        sync.WaitGroup

	faultLog                   strings.Builder
	logger                     *log.Logger
	injected, checked, reached tally
}

func TestChaos(t *testing.T) {
	if !isolate(t) {
		return
	}
	seed := *seedFlag
	if seed == 0 {
		seed = 1 + rand.Uint64N(1e9)
	}
	t.Logf("seed %d, %d faults", seed, *faultsFlag)
	c := &campaign{t: t, network: newNetwork(t), nodes: newNodes(t)}
	c.logger = log.New(&c.faultLog, "", log.Lmicroseconds)
	c.admin = session{
		address: addresses(c.nodes),
		options: []client.Option{client.WithDigest(superUser, superPassword), client.WithSessionTimeout(4 * time.Second)},
	}
	defer c.keepEvidence(seed)
	c.awaitHealth()
	c.createTree()
	c.load = startWorkload(t.Context(), c.nodes, seed)
	defer c.report()
	defer c.checkHistories()

	plan := planner{rng: rand.New(rand.NewPCG(seed, 0)), mixedBuilds: true}
	inTime := func() bool { return *forFlag == 0 || time.Since(c.load.began) < *forFlag }
	for round := 1; c.injected.total() < *faultsFlag && inTime(); round++ {
		if plan.mixedBuilds && round > fewestMixedRounds && c.isPastFirstQuarter() {
			plan.endMixedBuilds()
			c.finishUpgrade()
		}
		c.note("round %d", round)
		c.play(plan.round())
		healed := time.Now()
		c.awaitHealth()
		if took := time.Since(healed); took > slowRecovery {
			t.Logf("round %d took %v to recover", round, took.Round(time.Millisecond))
		}
		c.checked.add("recoveries after healing", 1)
		c.tidy()
		c.renewOldDisks()
		if round%10 == 0 {
			t.Logf("%d faults in %v", c.injected.total(), time.Since(c.load.began).Round(time.Second))
		}
	}
	c.storms.Wait()
	c.awaitWorkers()
	c.load.stop()
	c.admin.close()
	c.checkFinalState()
}

func (c *campaign) isPastFirstQuarter() bool {
	return c.injected.total() >= *faultsFlag/4 || *forFlag > 0 && time.Since(c.load.began) >= *forFlag/4
}

func (c *campaign) note(format string, args ...any) { c.logger.Printf(format, args...) }

func (c *campaign) supervise() {
	for _, n := range c.nodes {
		n.supervise()
	}
}

// await tries until attempt succeeds, and meanwhile restarts servers that have stopped.
func (c *campaign) await(what string, attempt func(context.Context) error) {
	c.t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(30 * time.Millisecond) {
		c.supervise()
		ctx, cancel := context.WithTimeout(c.t.Context(), waitTimeout/6)
		err := attempt(ctx)
		cancel()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting until %s: %v", what, err)
		}
	}
}

// withSession runs use in a new session with one server.
func withSession(ctx context.Context, n *node, use func(*client.Client) error) error {
	if n.Field("Mode") == "" {
		return errors.New("it is not serving")
	}
	c, err := client.Connect(ctx, n.Addr, client.WithFailFast())
	if err != nil {
		return err
	}
	return errors.Join(use(c), c.Close())
}

// awaitHealth waits for five trusted voters that each take a write, which is what a round's plan assumes.
func (c *campaign) awaitHealth() {
	c.await("all five servers are members again", func(context.Context) error {
		if c.reconfiguring.Load() {
			return errors.New("no reconfig has succeeded")
		}
		return nil
	})
	for _, n := range c.nodes {
		c.await(fmt.Sprintf("server %d takes a write and counts in quorums", n.ID), func(ctx context.Context) error {
			err := withSession(ctx, n, func(probe *client.Client) error {
				_, err := probe.Create(ctx, "/probe", nil, client.Ephemeral(), client.Sequential())
				return err
			})
			if err == nil && !n.trusted() {
				return errors.New("it is not trusted")
			}
			return err
		})
	}
	c.note("healthy")
}

func (c *campaign) createTree() {
	var ops []client.Op
	for _, path := range []string{
		"/order", "/ledger", "/churn", "/ballast", "/fenced", "/ephemeral", stormRoot, watched, watched + "/0",
	} {
		ops = append(ops, client.CreateOp(path, nil))
	}
	rng := rand.New(rand.NewPCG(0, 0))
	for i := range ballastNodes {
		ops = append(ops, client.CreateOp(fmt.Sprint("/ballast/", i), randomBytes(rng, ballastNodeBytes)))
	}
	c.await("the tree is created", func(ctx context.Context) error {
		admin, err := c.admin.get(ctx)
		if err == nil {
			_, err = admin.Multi(ctx, ops...)
		}
		if errors.Is(err, client.ErrNodeExists) {
			return nil
		}
		return err
	})
}

func (c *campaign) tidy() {
	for _, n := range c.nodes {
		removedSnapshots, removedSegments := n.tidy()
		c.reached.add("snapshots purged or replaced", removedSnapshots)
		c.reached.add("log segments purged or replaced", removedSegments)
	}
}

// awaitWorkers shows that no fault has left a client stuck.
func (c *campaign) awaitWorkers() {
	for _, w := range c.load.workers {
		before := w.steps.Load()
		c.await("the client "+w.name+" makes progress", func(context.Context) error {
			if w.steps.Load() > before {
				return nil
			}
			if err := w.lastErr.Load(); err != nil {
				return fmt.Errorf("its last error: %w", *err)
			}
			return errors.New("it has had no error")
		})
		c.checked.add("clients that went on after the last fault", 1)
	}
}

// keepEvidence copies what explains a failure out of the mounts, which end with the test.
func (c *campaign) keepEvidence(seed uint64) {
	if !c.t.Failed() && !*keepFlag {
		return
	}
	c.logger.SetOutput(io.Discard)
	dir := filepath.Join(filepath.Dir(processtest.Binary(c.t)), fmt.Sprint("seed-", seed))
	must(c.t, os.RemoveAll(dir))
	must(c.t, os.MkdirAll(dir, 0o700))
	must(c.t, os.WriteFile(filepath.Join(dir, "faults.log"), []byte(c.faultLog.String()), 0o600))
	for _, n := range c.nodes {
		n.Kill()
		name := filepath.Join(dir, fmt.Sprint("server", n.ID))
		must(c.t, os.WriteFile(name+".log", []byte(n.Log()), 0o600), os.CopyFS(name, os.DirFS(n.DataDir)))
	}
	c.t.Logf("the faults, logs and data folders of seed %d are in %s", seed, dir)
}
