package bench

import (
	"context"
	"time"

	"github.com/paddock/paddock/client"
)

func watchersName(count int) string { return "one change to " + counted(count, "watchers") }

// watchers times a set until the last session has had its notification.
func watchers(t *trial) error {
	round := func(p *party) (time.Duration, error) {
		ctx, cancel := context.WithTimeout(t.ctx, recoveryLimit)
		defer cancel()
		watching := make([]*client.Watcher, len(p.clients))
		err := p.together(ctx, 256, func(ctx context.Context, i int) (err error) {
			_, watching[i], err = p.clients[i].GetW(ctx, p.root)
			return err
		})
		if err != nil {
			return 0, err
		}
		began := time.Now()
		set := p.clients[0].SetAsync(ctx, p.root, nil, client.AnyVersion)
		for _, watcher := range watching {
			if _, err := watcher.Next(ctx); err != nil {
				return 0, err
			}
		}
		return time.Since(began), set.Err(ctx)
	}
	return t.on(setup{servers: 1}, func(c *cluster) error {
		for _, size := range []int{t.scaled(1000), t.scaled(10_000)} {
			err := t.withParty(c, size, func(p *party) error {
				oneRound := func() (time.Duration, error) { return round(p) }
				return t.rounds(watchersName(size), milliseconds, millis, oneRound)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}
