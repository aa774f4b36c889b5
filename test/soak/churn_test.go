package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
)

const roundTimeout = 30 * time.Second

// churn runs activities, each of which repeats a round at its own pace. What a
// round leaves behind has a bound even if the round fails, so all growth is the servers'.
type churn struct {
	t       *testing.T
	servers []*processtest.Server
	noise   []byte
	names   atomic.Int64
	running sync.WaitGroup

	tree                       treeChurn
	visits, residences, shifts tally
}

type tally struct{ done, interrupted atomic.Int64 }

// newChurn returns once the tree has its full size.
func newChurn(t *testing.T, servers []*processtest.Server) *churn {
	c := &churn{t: t, servers: servers, noise: make([]byte, 512<<10)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(c.noise) // it cannot fail
	c.tree.churn = c
	if err := c.tree.fill(t.Context()); err != nil {
		t.Fatalf("filling the tree: %v", err)
	}
	return c
}

func (c *churn) start(ctx context.Context) {
	c.repeat(ctx, &c.shifts, 50*time.Millisecond, c.tree.shift, c.tree.leave)
	for server := range c.servers {
		for _, native := range []bool{true, false} {
			r := &resident{churn: c, server: server, native: native}
			c.repeat(ctx, &c.residences, 400*time.Millisecond, r.round, r.leave)
			c.repeat(ctx, &c.visits, 600*time.Millisecond, func(ctx context.Context) error { return c.visit(ctx, server, native) }, func() {})
		}
	}
}

// repeat calls leave after a round that failed, and at the end.
func (c *churn) repeat(ctx context.Context, count *tally, pace time.Duration, round func(context.Context) error, leave func()) {
	c.running.Go(func() {
		defer leave()
		time.Sleep(rand.N(pace))
		for tick := time.Tick(pace); ctx.Err() == nil; <-tick {
			bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), roundTimeout)
			err := round(bounded)
			if cancel(); err == nil {
				count.done.Add(1)
				continue
			}
			count.interrupted.Add(1)
			if leave(); !comesOfOverload(err) {
				c.t.Error(err)
				return
			}
		}
	})
}

func comesOfOverload(err error) bool {
	return slices.ContainsFunc([]error{
		client.ErrSessionExpired, client.ErrConnectionLost, client.ErrOutcomeUnknown, client.ErrReadOvertaken,
		client.ErrSlowConsumer, client.ErrHistoryLost, context.DeadlineExceeded,
	}, func(target error) bool { return errors.Is(err, target) })
}

func (c *churn) report() {
	for name, count := range map[string]*tally{"short sessions": &c.visits, "rounds in long sessions": &c.residences, "folders replaced": &c.shifts} {
		done, interrupted := count.done.Load(), count.interrupted.Load()
		if c.t.Logf("%s: %d, and %d interrupted", name, done, interrupted); done <= 4*interrupted {
			c.t.Error("that is too little churn to show anything")
		}
	}
}

func (c *churn) connect(ctx context.Context, server int, native bool, options ...client.Option) (*client.Client, error) {
	if !native {
		options = append(options, client.WithZooKeeperProtocol())
	}
	return client.Connect(ctx, c.servers[server].Addr, options...)
}

// fresh returns prefix and a number that no other name has.
func (c *churn) fresh(prefix string) string { return fmt.Sprintf("%s%09d", prefix, c.names.Add(1)) }

// value has a size of every order up to 4 KiB, and now and then up to 64 KiB.
func (c *churn) value() []byte {
	if rand.N(100) == 0 {
		return c.noise[:rand.N(64<<10)]
	}
	return c.noise[:rand.N(1<<rand.N(13))]
}

// inOrder runs steps until one fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
