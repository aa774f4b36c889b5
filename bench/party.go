package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/serverlist"
)

// party is many sessions that work together under one znode.
type party struct {
	root    string
	clients []*client.Client
}

// withParty spreads sessions evenly over the servers.
func (t *trial) withParty(c *cluster, size int, work func(*party) error) error {
	list, err := serverlist.Parse(c.address)
	if err != nil {
		return err
	}
	host, err := t.connect(c.address)
	if err != nil {
		return err
	}
	defer host.Close()
	p := &party{root: fmt.Sprintf("/bench-%08x", rand.Uint32()), clients: make([]*client.Client, size)}
	if _, err := host.Create(t.ctx, p.root, nil); err != nil {
		return err
	}
	err = p.together(t.ctx, parallelDials, func(ctx context.Context, i int) (err error) {
		p.clients[i], err = t.connect(list.Nth(i) + list.Chroot)
		if err != nil {
			return err
		}
		return p.clients[i].Sync(ctx)
	})
	if err == nil {
		err = work(p)
	}
	always := context.WithoutCancel(t.ctx)
	err = errors.Join(err, p.together(always, 8*parallelDials, func(_ context.Context, i int) error {
		if p.clients[i] == nil {
			return nil
		}
		return p.clients[i].Close()
	}))
	if len(c.nodes) == 0 {
		_, removeErr := host.DeleteTree(always, p.root, client.AnyVersion, 0)
		err = errors.Join(err, removeErr)
	}
	return err
}

// together does something for each session, at most limit at once, and stops at the first error.
func (p *party) together(ctx context.Context, limit int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := range p.clients {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i)
		})
	}
	return group.Wait()
}

// round does one piece of work, and returns the time that counts.
type round func() (time.Duration, error)

// rounds repeats a round through the warm-up and then through each run. It
// records what figure makes of the mean of the times that the rounds give.
func (t *trial) rounds(name string, u Unit, figure func(mean time.Duration) float64, next round) error {
	for run := 0; run <= t.options.Runs; run++ {
		length := t.options.Duration
		if run == 0 {
			length = t.warmup()
		}
		var total, rounds time.Duration
		for began := time.Now(); rounds == 0 || time.Since(began) < length; rounds++ {
			took, err := next()
			if err != nil {
				return err
			}
			total += took
		}
		if run > 0 {
			t.record(name, u, figure(total/rounds))
		}
	}
	return nil
}
