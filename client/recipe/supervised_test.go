package recipe

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/paddocktest"
	"github.com/paddock/paddock/server"
)

// supervisedSite is a supervisor whose sessions a test takes away, and a client that keeps its own.
type supervisedSite struct {
	*Supervised
	t        *testing.T
	ctx      context.Context
	ensemble *paddocktest.Ensemble
	other    *client.Client
}

func underSupervision(t *testing.T, test func(t *testing.T, s *supervisedSite)) {
	inBothProtocols(t, func(t *testing.T, options ...client.Option) {
		ctx, e := servertest.Context(t), paddocktest.Start(t, 1)
		supervisor := must(client.Supervise(ctx, e.Addr(), options...))(t)
		t.Cleanup(func() { supervisor.Close() })
		test(t, &supervisedSite{NewSupervised(supervisor), t, ctx, e, e.Connect(options...)})
	})
}

func (s *supervisedSite) expire() { s.ensemble.Expire(must(s.supervisor.Client(s.ctx))(s.t)) }

func pull[T any](t *testing.T, watch iter.Seq2[T, error]) func() (T, error) {
	next, stop := iter.Pull2(watch)
	t.Cleanup(stop)
	return func() (T, error) {
		value, err, _ := next()
		return value, err
	}
}

func TestCacheCarriesOnAcrossSessions(t *testing.T) {
	underSupervision(t, func(t *testing.T, s *supervisedSite) {
		cache := must(s.OpenCache(s.ctx, "/c"))(t)
		for round := range 3 {
			s.expire()
			check(t, s.other.EnsurePath(s.ctx, fmt.Sprint("/c/", round)))
			awaitMatch(t, cache, s.other, "/c")
			servertest.Eventually(t, "the cache is current", func() bool { return cache.Stale() == nil })
		}
		check(t, s.supervisor.Close())
		servertest.Eventually(t, "the cache ends", func() bool { return errors.Is(cache.Err(), client.ErrClosed) })
	})
}

func TestWatchesCarryOnAcrossSessionsAndRepeatNothing(t *testing.T) {
	underSupervision(t, func(t *testing.T, s *supervisedSite) {
		publish := func(value string) {
			check(t, NewConfig(s.other, "/config").Publish(s.ctx, map[string][]byte{"key": []byte(value)}))
		}
		publish("first")
		settings, leaders := pull(t, s.WatchConfig(s.ctx, "/config")), pull(t, s.WatchLeader(s.ctx, "/leader"))
		want(t, string(must(settings())(t).Values["key"]), "first")
		want(t, must(leaders())(t), Leader{})
		s.expire()
		nextSettings := begin(s.ctx, func(context.Context) (Settings, error) { return settings() })
		nextSettings.stillWaits(&site{t: t, ctx: s.ctx, c: s.other})
		publish("second")
		want(t, string(must(nextSettings.wait())(t).Values["key"]), "second")
		must(NewElection(s.other, "/leader").Campaign(s.ctx, "ann"))(t)
		want(t, must(leaders())(t).ID, "ann")
		check(t, s.supervisor.Close())
		wantErr(t, errOf(settings()), client.ErrClosed)
	})
}

func TestRegistrationComesBackWithItsLatestData(t *testing.T) {
	underSupervision(t, func(t *testing.T, s *supervisedSite) {
		instances := pull(t, s.WatchServerSet(s.ctx, "/web"))
		await := func(name string, port int) {
			t.Helper()
			servertest.Eventually(t, name+" is the only member", func() bool {
				return fmt.Sprint(children(t, s.other, "/web")) == "["+name+"]"
			})
			want(t, must(NewServerSet(s.other, "/web").Instances(s.ctx))(t)[0].Endpoint.Port, port)
		}
		wantErr(t, errOf(s.Register(s.ctx, "/web", Instance{})), client.ErrBadArguments)
		wantErr(t, errOf(s.Join(s.ctx, "web", nil)), client.ErrBadArguments)
		m := must(s.Register(s.ctx, "/web", Instance{Endpoint: Endpoint{"a", 1}}))(t)
		want(t, len(must(instances())(t)), 1)
		check(t, m.SetInstance(s.ctx, Instance{Endpoint: Endpoint{"a", 2}}))
		await("member_0000000000", 2)
		s.expire()
		check(t, m.SetInstance(s.ctx, Instance{Endpoint: Endpoint{"a", 3}}))
		await("member_0000000001", 3)
		check(t, s.other.Delete(s.ctx, "/web/member_0000000001", client.AnyVersion))
		await("member_0000000002", 3)

		check(t, m.Leave(s.ctx))
		want(t, len(children(t, s.other, "/web")), 0)
		wantErr(t, m.Set(s.ctx, nil), ErrReleased)
		for len(must(instances())(t)) > 0 {
		}
	})
}

func TestLeaderContendsAgainUntilItsContextEnds(t *testing.T) {
	underSupervision(t, func(t *testing.T, s *supervisedSite) {
		ctx, stop := context.WithCancel(s.ctx)
		defer stop()
		var tokens []int64
		err := s.Lead(ctx, "/leader", "ann", func(ctx context.Context, hold *Hold) error {
			tokens = append(tokens, hold.Token())
			switch len(tokens) {
			case 1:
				s.expire()
			case 2:
				check(t, s.other.Delete(s.ctx, hold.Path(), client.AnyVersion))
				return errOf(hold.Client().Multi(s.ctx, hold.Fence()))
			default:
				stop()
			}
			<-ctx.Done()
			return nil
		})
		wantErr(t, err, context.Canceled)
		if len(tokens) != 3 || tokens[0] >= tokens[1] || tokens[1] >= tokens[2] {
			t.Errorf("led with the tokens %v", tokens)
		}
		servertest.Eventually(t, "it has resigned", func() bool { return len(children(t, s.other, "/leader")) == 0 })
	})
}

func TestWorkThatKeepsItsHoldIsDoneOnce(t *testing.T) {
	underSupervision(t, func(t *testing.T, s *supervisedSite) {
		for _, outcome := range []error{nil, errors.New("refused")} {
			calls := 0
			work := func(context.Context, *Hold) error {
				calls++
				wantErr(t, errOf(NewMutex(s.other, "/lock").TryLock(s.ctx)), ErrLocked)
				return outcome
			}
			want(t, s.Lock(s.ctx, "/lock", work), outcome)
			want(t, NewElection(s.other, "/lock").Lead(s.ctx, "ann", work), outcome)
			want(t, calls, 2)
		}
	})
}

func TestRecipesWaitOutAServerWithoutAQuorum(t *testing.T) {
	t.Parallel()
	ctx, e := servertest.Context(t), paddocktest.Start(t, 2, func(c *server.Config) { c.ReadOnlyMode = true })
	options := []client.Option{client.WithReadOnly(), client.WithMaxOutage(time.Second)}
	supervisor := must(client.Supervise(ctx, e.Servers[0].Addr(), options...))(t)
	defer supervisor.Close()
	s := NewSupervised(supervisor)
	cache := must(s.OpenCache(ctx, "/c"))(t)
	e.Servers[1].Kill()
	e.Await("the client is read-only", func() bool { return errors.Is(cache.Stale(), client.ErrReadOnly) })
	lock := func(ctx context.Context, c *client.Client) (*Hold, error) {
		hold, err := NewMutex(c, "/lock").Lock(ctx)
		if errors.Is(err, client.ErrReadOnly) {
			e.Servers[1].Start()
		}
		return hold, err
	}
	check(t, s.Contend(ctx, lock, func(ctx context.Context, hold *Hold) error {
		return hold.Client().EnsurePath(ctx, "/c")
	}))
	check(t, cache.Await(ctx, func() bool { return len(cache.All()) == 1 && cache.Stale() == nil }))
}

func TestWorkUnderAReleasedOuterHoldHasNotFinished(t *testing.T) {
	underSupervision(t, func(t *testing.T, s *supervisedSite) {
		outer := must(NewMutex(s.other, "/outer").Lock(s.ctx))(t)
		err := s.Lock(outer.Context(), "/inner", func(ctx context.Context, _ *Hold) error {
			check(t, outer.Release(s.ctx))
			<-ctx.Done()
			return nil
		})
		wantErr(t, err, context.Canceled)
	})
}
