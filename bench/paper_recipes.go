package bench

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/client"
)

// paperLatency has each worker create a znode, wait for it, and delete it without waiting.
func paperLatency(t *trial) error {
	const createsInRound = 100
	value := make([]byte, paperValueBytes)
	round := func(p *party) (time.Duration, error) {
		var waited atomic.Int64
		err := p.together(t.ctx, len(p.clients), func(ctx context.Context, i int) error {
			c := p.clients[i]
			path := fmt.Sprint(p.root, "/", i)
			var deleted *client.Future[struct{}]
			began := time.Now()
			for range createsInRound {
				// The create fails if the delete before it did.
				if _, err := c.Create(ctx, path, value); err != nil {
					return err
				}
				deleted = c.DeleteAsync(ctx, path, client.AnyVersion)
			}
			waited.Add(int64(time.Since(began)))
			return deleted.Err(ctx)
		})
		return time.Duration(waited.Load() / int64(createsInRound*len(p.clients))), err
	}
	return t.on(setup{servers: 3}, func(c *cluster) error {
		for _, workers := range []int{1, 10, 20} {
			err := t.withParty(c, workers, func(p *party) error {
				name := fmt.Sprintf("3 servers, synchronous create, %d at a time", workers)
				return t.rounds(name, milliseconds, millis, func() (time.Duration, error) { return round(p) })
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func paperBarriers(t *trial) error {
	return t.on(setup{servers: 3}, func(c *cluster) error {
		for _, size := range []int{50, 100, 200} {
			err := t.withParty(c, size, func(p *party) error {
				name := "3 servers, double barriers of " + counted(size, "clients")
				rate := func(mean time.Duration) float64 { return 1 / mean.Seconds() }
				return t.rounds(name, perSecond, rate, func() (time.Duration, error) { return p.passBarrier(t.ctx) })
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// passBarrier takes every session into a double barrier and out of it, and checks that none was early.
func (p *party) passBarrier(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	size := int32(len(p.clients))
	members, ready := p.root+"/members", p.root+"/ready"
	if _, err := p.clients[0].Create(ctx, members, nil); err != nil && !errors.Is(err, client.ErrNodeExists) {
		return 0, err
	}
	var entering, leaving atomic.Int32
	err := p.together(ctx, len(p.clients), func(ctx context.Context, i int) error {
		c := p.clients[i]
		own := fmt.Sprint(members, "/", i)
		entering.Add(1)
		if _, err := c.Create(ctx, own, nil, client.Ephemeral()); err != nil {
			return err
		}
		if err := meet(ctx, c, members, size, ready, true); err != nil {
			return err
		}
		early := entering.Load() < size
		leaving.Add(1)
		if err := c.Delete(ctx, own, client.AnyVersion); err != nil {
			return err
		}
		if err := meet(ctx, c, members, 0, ready, false); err != nil {
			return err
		}
		if early || leaving.Load() < size {
			return errors.New("a client passed the barrier before all had come")
		}
		return nil
	})
	return time.Since(began), err
}

// meet waits until flag exists, if raised, or else until it is gone. The client that
// finds quota children under members creates or deletes the flag.
func meet(ctx context.Context, c *client.Client, members string, quota int32, flag string, raised bool) error {
	parent, err := c.Get(ctx, members)
	switch {
	case err != nil:
	case parent.Stat.NumChildren == quota && raised:
		_, err = c.Create(ctx, flag, nil)
	case parent.Stat.NumChildren == quota:
		err = c.Delete(ctx, flag, client.AnyVersion)
	default:
		return awaitFlag(ctx, c, flag, raised)
	}
	if errors.Is(err, client.ErrNodeExists) || errors.Is(err, client.ErrNoNode) {
		return nil // another saw the quota too
	}
	return err
}

func awaitFlag(ctx context.Context, c *client.Client, flag string, raised bool) error {
	stat, watcher, err := c.ExistsW(ctx, flag)
	if err != nil {
		return err
	}
	defer watcher.Close()
	if exists := stat != nil; exists != raised {
		_, err = watcher.Next(ctx)
	}
	return err
}
