package recipe

import (
	"context"
	"iter"

	"github.com/paddock/paddock/client"
)

// Supervised has the recipes that carry on when a [client.Supervisor] replaces its
// session. They end with the supervisor. For any other, use [client.Supervisor.Run].
type Supervised struct {
	supervisor *client.Supervisor
	options    []Option
	joining    chan struct{} // shared by its groups
}

// NewSupervised returns the recipes of a supervisor, which all take the options.
func NewSupervised(s *client.Supervisor, options ...Option) *Supervised {
	return &Supervised{s, options, make(chan struct{}, 1)}
}

// OpenCache is [OpenCache] across sessions. Between them the cache keeps what it has, and is stale.
func (s *Supervised) OpenCache(ctx context.Context, path string) (*Cache, error) {
	return openCache(ctx, path, s.supervisor.Run, s.supervisor.ConnectionErr)
}

// WatchGroup is [Group.Watch] across sessions.
func (s *Supervised) WatchGroup(ctx context.Context, path string) iter.Seq2[[]Member, error] {
	return watchMembers(ctx, func() (*Cache, error) { return s.OpenCache(ctx, path) })
}

// WatchServerSet is [ServerSet.Watch] across sessions.
func (s *Supervised) WatchServerSet(ctx context.Context, path string) iter.Seq2[[]Instance, error] {
	return instancesOf(s.WatchGroup(ctx, path))
}

// WatchConfig is [Config.Watch] across sessions.
func (s *Supervised) WatchConfig(ctx context.Context, path string) iter.Seq2[Settings, error] {
	watch := func(ctx context.Context, c *client.Client) iter.Seq2[Settings, error] {
		return NewConfig(c, path, s.options...).Watch(ctx)
	}
	return acrossSessions(ctx, s.supervisor, watch, func(a, b Settings) bool { return a.Version == b.Version })
}

// WatchLeader is [Election.Watch] across sessions.
func (s *Supervised) WatchLeader(ctx context.Context, path string) iter.Seq2[Leader, error] {
	watch := func(ctx context.Context, c *client.Client) iter.Seq2[Leader, error] {
		return NewElection(c, path, s.options...).Watch(ctx)
	}
	return acrossSessions(ctx, s.supervisor, watch, func(a, b Leader) bool { return a == b })
}

// acrossSessions joins the watches of one session after another, and repeats no value.
func acrossSessions[T any](
	ctx context.Context, s *client.Supervisor,
	watch func(context.Context, *client.Client) iter.Seq2[T, error], same func(a, b T) bool,
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var last *T
		wanted := true
		err := s.Run(ctx, func(ctx context.Context, c *client.Client) error {
			for value, err := range watch(ctx, c) {
				if err != nil {
					return err
				}
				if last != nil && same(*last, value) {
					continue
				}
				last = &value
				wanted = yield(value, nil)
				if !wanted {
					stop()
					break
				}
			}
			return nil
		})
		if wanted {
			var none T
			yield(none, err)
		}
	}
}

// Lead is [Election.Lead] across sessions.
func (s *Supervised) Lead(ctx context.Context, path, id string, lead Work) error {
	return s.Contend(ctx, func(ctx context.Context, c *client.Client) (*Hold, error) {
		return NewElection(c, path, s.options...).Campaign(ctx, id)
	}, lead)
}

// Lock is [Supervised.Contend] for the [Mutex] at path.
func (s *Supervised) Lock(ctx context.Context, path string, work Work) error {
	return s.Contend(ctx, func(ctx context.Context, c *client.Client) (*Hold, error) {
		return NewMutex(c, path, s.options...).Lock(ctx)
	}, work)
}

// Contend acquires a hold, and calls work with a context that ends with the hold or with ctx.
// If the hold was lost, whatever work returned, it starts again, in a new session if need be.
// Otherwise it releases the hold and returns what work did. When ctx ends, it returns ctx's error.
func (s *Supervised) Contend(
	ctx context.Context, acquire func(context.Context, *client.Client) (*Hold, error), work Work,
) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Work that kept its hold has an outcome, and must not be repeated even if the session then ends.
	var outcome *error
	err := s.supervisor.Run(ctx, func(ctx context.Context, c *client.Client) error {
		finished, err := contend(ctx, c, func() (*Hold, error) { return acquire(ctx, c) }, work)
		if finished {
			outcome = &err
			stop()
		}
		return err
	})
	if outcome != nil {
		return *outcome
	}
	return err
}
