//go:build chaos && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
)

// takeLock holds the lock for a moment, and now and then for as long as faults
// leave it, up to two session timeouts. Its fenced write goes out even if its lease has ended.
func (l *workload) takeLock(w *worker) step {
	return func(ctx context.Context, c *client.Client) error {
		hold, err := recipe.NewMutex(c, "/lock").Lock(ctx)
		if err != nil {
			return err
		}
		t := lockHold{from: time.Since(l.began), token: hold.Token()}
		length := w.upTo(100 * time.Millisecond)
		if w.rng.IntN(20) == 0 {
			length = w.upTo(2 * shortSession)
		}
		// The clock is read before the lease, so a slow test can only shorten a hold.
		for now := t.from; hold.Context().Err() == nil && t.to < t.from+length; now = time.Since(l.began) {
			t.to = now
			sleep(ctx, 10*time.Millisecond)
		}
		results, err := c.Multi(ctx, hold.Fence(), client.SetOp("/fenced", nil, client.AnyVersion))
		if err == nil {
			t.wrote = results[1].Stat.Mzxid
		}
		l.holds.add(t)
		return errors.Join(err, hold.Release(ctx))
	}
}

// checkEphemeralLifetime makes a session with an ephemeral node, and closes or abandons
// it. The worker's own session is the witness.
func (l *workload) checkEphemeralLifetime(w *worker) step {
	return func(ctx context.Context, witness *client.Client) error {
		owner, err := w.connect(ctx, client.WithSessionTimeout(shortSession))
		if err != nil {
			return err
		}
		defer owner.Detach()
		id := owner.Session().ID
		path := fmt.Sprintf("/ephemeral/%x", id)
		look := func() (bool, error) {
			synced := witness.SyncAsync(ctx)
			stat, err := witness.Exists(ctx, path)
			return stat != nil, errors.Join(err, synced.Err(ctx))
		}
		if _, err := owner.Create(ctx, path, nil, client.Ephemeral()); err != nil {
			return err
		}
		sleep(ctx, w.upTo(time.Second))
		if present, err := look(); err == nil {
			if _, err := owner.Set(ctx, "/ephemeral", nil, client.AnyVersion); err == nil {
				l.ephemeralLookups.add(ephemeralLookup{id, "", present})
			}
		}
		ended, err := w.end(ctx, owner)
		if err != nil {
			return err
		}
		present, err := look()
		if err == nil {
			l.ephemeralLookups.add(ephemeralLookup{id, ended, present})
		}
		return err
	}
}

// end returns once a server has said that the session is over, and says how.
func (w *worker) end(ctx context.Context, owner *client.Client) (string, error) {
	if owner.Err() == nil && w.rng.IntN(2) == 0 {
		return "closed", owner.Close()
	}
	abandoned := owner.Detach()
	sleep(ctx, shortSession+w.upTo(shortSession/4)) // so that the resumption often races the expiry
	resumed, err := w.connect(ctx, client.WithSession(abandoned), client.WithSessionTimeout(shortSession))
	switch {
	case errors.Is(err, client.ErrSessionExpired):
		return "expired", nil
	case err != nil:
		return "", err
	}
	return "closed", resumed.Close()
}
