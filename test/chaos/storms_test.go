//go:build chaos && linux

package chaos

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/paddock/paddock/client"
)

const stormRoot = "/storm"

// burst is what many clients of one server do at once. The workload's clients are its bystanders.
type burst struct {
	name    string
	clients int
	// prepare runs on each client. Then they all call strike, if there is one, and close together.
	prepare, strike func(ctx context.Context, c *client.Client, index int) error
}

func bursts() []burst {
	return []burst{
		{
			name:    "5,000 ephemerals go under 20 recursive watchers",
			clients: 21,
			prepare: createOrWatch,
			strike:  closeOrListen,
		},
		{name: "10 clients with 5,000 watches each leave", clients: 10, prepare: setManyWatches},
		{name: "50 clients each set 300 KB", clients: 50, strike: setLargeValue},
		{name: "300 sessions open and close", clients: 300},
	}
}

// startStorm aims a burst at a server. It counts only if the other faults let it strike.
func (c *campaign) startStorm(n *node, rng *rand.Rand) (heal func()) {
	b := oneOf(rng, bursts()...)
	ctx, heal := context.WithCancel(c.t.Context())
	c.storms.Go(func() {
		err := b.run(ctx, n.Addr)
		c.note("%s: server %d, %s: error %v", storm, n.ID, b.name, err)
		if err == nil {
			c.injected.add(string(storm), 1)
		}
	})
	return heal
}

func (b burst) run(ctx context.Context, address string) error {
	var prepared, done sync.WaitGroup
	failures := make([]error, b.clients)
	prepared.Add(b.clients)
	for i := range b.clients {
		done.Go(func() {
			c, err := client.Connect(ctx, address, client.WithSessionTimeout(4*time.Second))
			if err == nil {
				defer c.Close()
			}
			if err == nil && b.prepare != nil {
				err = b.prepare(ctx, c, i)
			}
			failures[i] = err
			prepared.Done()
			prepared.Wait()
			if err == nil && b.strike != nil {
				_ = b.strike(ctx, c, i) // under other faults it need not succeed
			}
		})
	}
	done.Wait()
	return cmp.Or(failures...)
}

const stormNodes = 5000

func createOrWatch(ctx context.Context, c *client.Client, index int) error {
	if index > 0 {
		watcher, err := c.WatchTree(ctx, stormRoot)
		if err == nil {
			go drain(ctx, watcher)
		}
		return err
	}
	var last *client.Future[client.Node]
	for range stormNodes {
		last = c.CreateAsync(ctx, stormRoot+"/", nil, client.Ephemeral(), client.Sequential())
	}
	_, err := last.Wait(ctx)
	return err
}

func drain(ctx context.Context, watcher *client.Watcher) {
	for {
		if _, err := watcher.Next(ctx); err != nil {
			return
		}
	}
}

// closeOrListen keeps the watchers connected until the fault ends.
func closeOrListen(ctx context.Context, c *client.Client, index int) error {
	if index == 0 {
		return c.Close()
	}
	<-ctx.Done()
	return nil
}

func setManyWatches(ctx context.Context, c *client.Client, _ int) error {
	var last *client.Future[*client.Stat]
	for i := range stormNodes {
		last, _ = c.ExistsWAsync(ctx, fmt.Sprint(stormRoot, "/absent-", i))
	}
	_, err := last.Wait(ctx)
	return err
}

func setLargeValue(ctx context.Context, c *client.Client, _ int) error {
	_, err := c.Set(ctx, stormRoot, make([]byte, 300_000), client.AnyVersion)
	return err
}
