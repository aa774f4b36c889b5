package bench

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/loadgen"
)

const (
	failoverName = "next write after kill -9 of the leader"
	frozenName   = "next write after the leader freezes"

	recoveryLimit = time.Minute
	redialPause   = 5 * time.Millisecond
)

func failover(t *trial) error {
	return t.loseLeaders(failoverName, syscall.SIGKILL, t.options.Runs, t.warmup())
}

func frozen(t *trial) error {
	if t.system.isApache() {
		return t.loseLeaders(frozenName, syscall.SIGSTOP, 1, 0) // Apache waits out syncLimit, warm or not
	}
	return t.loseLeaders(frozenName, syscall.SIGSTOP, t.options.Runs, 0)
}

func (t *trial) loseLeaders(name string, signal syscall.Signal, runs int, warmup time.Duration) error {
	// Few keys and one write at a time leave little history to compare after an election.
	data := loadgen.DefaultData()
	data.Keys = 100
	load := t.load(loadgen.Reads(0))
	load.Connections, load.Window = 3, 1
	load.Warmup, load.Duration = warmup, 100*time.Millisecond
	return t.onData(setup{servers: 3}, data, func(s subject) error {
		for range runs {
			result, err := s.Run(t.ctx, load)
			if err != nil {
				return err
			}
			if err := errors.Join(result.Err(), t.loseLeader(name, s.cluster, signal)); err != nil {
				return err
			}
			load.Warmup = warmup / 10
		}
		return nil
	})
}

func (t *trial) loseLeader(name string, c *cluster, signal syscall.Signal) error {
	leader, followers, err := c.roles(t.ctx)
	if err != nil {
		return err
	}
	w := writer{trial: t, address: followers[0].address}
	w.client, err = t.connect(w.address)
	if err != nil {
		return err
	}
	defer func() { _ = w.client.Close() }()
	own, err := w.client.Create(t.ctx, "/bench-", nil, client.Ephemeral(), client.Sequential())
	if err != nil {
		return err
	}
	began := time.Now()
	if err := leader.process.Signal(signal); err != nil {
		return err
	}
	if err := w.writeAfterEpoch(own.Path, own.Stat.Czxid>>32); err != nil {
		return err
	}
	t.record(name, milliseconds, millis(time.Since(began)))
	if err := leader.restart(t.ctx); err != nil {
		return err
	}
	return c.each(func(n *node) error { return n.await(t.ctx) })
}

// writer is a session on one server. It redials without the client's growing
// pauses, which would count against a server that drops connections in an election.
type writer struct {
	*trial
	address string
	client  *client.Client
}

func (w *writer) writeAfterEpoch(path string, epoch int64) error {
	ctx, cancel := context.WithTimeout(w.ctx, recoveryLimit)
	defer cancel()
	for {
		stat, err := w.writeWhileConnected(ctx, path)
		if err == nil && stat.Mzxid>>32 > epoch {
			return nil
		}
		for session := w.sessionToResume(err); session != nil; {
			resumed, err := w.connect(w.address, client.WithSession(*session), client.WithFailFast())
			if err == nil {
				w.client = resumed
				break
			}
			if errors.Is(err, client.ErrSessionExpired) || sleep(ctx, redialPause) != nil {
				return fmt.Errorf("the session did not outlive the leader: %w", err)
			}
		}
		if ctx.Err() != nil {
			return fmt.Errorf("no new leader took a write: %w", errors.Join(ctx.Err(), err))
		}
	}
}

func (w *writer) sessionToResume(writeErr error) *client.Session {
	if writeErr == nil {
		return nil
	}
	session := w.client.Detach()
	return &session
}

func (w *writer) writeWhileConnected(ctx context.Context, path string) (client.Stat, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	states := w.client.States(ctx)
	go func() {
		for state := range states {
			if state != client.StateConnected {
				cancel()
			}
		}
	}()
	return w.client.Set(ctx, path, nil, client.AnyVersion)
}
