package soak

import (
	"context"
	"errors"
	"fmt"
	"math"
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
	t           *testing.T
	servers     []*processtest.Server
	began       time.Time
	randomBytes []byte
	names       atomic.Int64
	running     sync.WaitGroup

	tree                                    treeChurn
	shortSessions, longRounds, replacements tally
}

type tally struct{ done, interrupted atomic.Int64 }

// newChurn returns once the tree has its full size.
func newChurn(t *testing.T, servers []*processtest.Server) *churn {
	c := &churn{t: t, servers: servers, began: time.Now(), randomBytes: make([]byte, 512<<10)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(c.randomBytes) // it cannot fail
	c.tree.churn = c
	if err := c.tree.fill(t.Context()); err != nil {
		t.Fatalf("filling the tree: %v", err)
	}
	return c
}

func (c *churn) start(ctx context.Context) {
	c.repeat(ctx, &c.replacements, 50*time.Millisecond, c.tree.replaceOldest, c.tree.disconnect)
	for server := range c.servers {
		for _, native := range []bool{true, false} {
			r := &longSession{churn: c, server: server, native: native}
			c.repeat(ctx, &c.longRounds, 400*time.Millisecond, r.round, r.disconnect)
			short := func(ctx context.Context) error { return c.shortSession(ctx, server, native) }
			c.repeat(ctx, &c.shortSessions, 600*time.Millisecond, short, func() {})
		}
	}
}

// repeat calls disconnect after a round that failed, and at the end.
func (c *churn) repeat(
	ctx context.Context, count *tally, pace time.Duration, round func(context.Context) error, disconnect func(),
) {
	c.running.Go(func() {
		defer disconnect()
		time.Sleep(rand.N(pace))
		for tick := time.Tick(pace); ctx.Err() == nil; <-tick {
			bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), roundTimeout)
			err := round(bounded)
			cancel()
			if err == nil {
				count.done.Add(1)
				continue
			}
			count.interrupted.Add(1)
			disconnect()
			if !causedByOverload(err) {
				c.t.Error(err)
				return
			}
		}
	})
}

func causedByOverload(err error) bool {
	return slices.ContainsFunc([]error{
		client.ErrSessionExpired, client.ErrConnectionLost, client.ErrOutcomeUnknown, client.ErrReadOvertaken,
		client.ErrSlowConsumer, client.ErrHistoryLost, context.DeadlineExceeded,
	}, func(target error) bool { return errors.Is(err, target) })
}

func (c *churn) report() {
	for name, count := range map[string]*tally{
		"short sessions":          &c.shortSessions,
		"rounds in long sessions": &c.longRounds,
		"folders replaced":        &c.replacements,
	} {
		done, interrupted := count.done.Load(), count.interrupted.Load()
		c.t.Logf("%s: %d, and %d interrupted", name, done, interrupted)
		if done <= 4*interrupted {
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

// uniqueName returns prefix and a number that no other name has.
func (c *churn) uniqueName(prefix string) string {
	return fmt.Sprintf("%s%09d", prefix, c.names.Add(1))
}

// uniqueACL is open to all, and differs from every other, so that the servers cannot share it.
func (c *churn) uniqueACL() []client.ACL {
	user := c.uniqueName("user")
	return []client.ACL{client.WorldACL(client.PermAll), client.DigestACL(client.PermRead, user, "password")}
}

// value has a size of every order up to 4 KiB, and now and then up to 64 KiB.
func (c *churn) value() []byte {
	if rand.N(100) == 0 {
		return c.randomBytes[:rand.N(64<<10)]
	}
	return c.randomBytes[:rand.N(1<<rand.N(13))]
}

// driftingValue is close to a size that sweeps from 64 bytes to 4 KiB and starts again. What
// the tree frees is then of no use to what it stores next, unless memory moves between sizes.
func (c *churn) driftingValue() []byte {
	const (
		smallest  = 64
		doublings = 6
		period    = 3 * time.Minute
	)
	phase := float64(time.Since(c.began)%period) / float64(period)
	size := int(smallest * math.Exp2(doublings*phase))
	return c.randomBytes[:size+rand.N(size/8)]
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
