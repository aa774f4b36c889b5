package recipe

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

// follow returns a function that takes a watch's next value.
func follow[T any](t *testing.T, watch iter.Seq2[T, error]) func() T {
	next, stop := iter.Pull2(watch)
	t.Cleanup(stop)
	return func() T {
		t.Helper()
		value, err, _ := next()
		check(t, err)
		return value
	}
}

func want[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func electionScenario(t *testing.T, s *site) {
	election := NewElection(s.c, "/e")
	next := follow(t, election.Watch(s.ctx))
	want(t, next(), Leader{})
	ann := must(election.Campaign(s.ctx, "ann"))(t)
	want(t, next(), Leader{"ann", ann.Token()})
	campaign := begin(s.ctx, func(ctx context.Context) (*Hold, error) { return election.Campaign(ctx, "bob") })
	s.awaitChildren("/e", 2)
	campaign.stillWaits(s)
	check(t, ann.Release(s.ctx))
	bob := must(campaign.wait())(t)
	want(t, next(), Leader{"bob", bob.Token()})
	check(t, bob.Release(s.ctx))
	want(t, next(), Leader{})
}

func barrierScenario(t *testing.T, s *site) {
	barrier := NewBarrier(s.c, "/a/barrier")
	check(t, barrier.Wait(s.ctx))
	check(t, barrier.Raise(s.ctx))
	check(t, barrier.Raise(s.ctx))
	c, l := s.connect(time.Minute)
	waiter := begin(s.ctx, func(ctx context.Context) (bool, error) { return true, NewBarrier(c, "/a/barrier").Wait(ctx) })
	waiter.stillWaits(s)
	servertest.Eventually(t, "the waiter watches", func() bool { return c.CheckWatches(s.ctx, "/a/barrier", wire.WatchData) == nil })
	must(c.Exists(s.ctx, "/"))(t)
	l.goDown() // so that it does not see the barrier down
	check(t, barrier.Lower(s.ctx))
	check(t, barrier.Raise(s.ctx))
	l.comeUp()
	must(waiter.wait())(t)
}

func doubleBarrierScenario(t *testing.T, s *site) {
	check(t, s.c.EnsurePath(s.ctx, "/b/ready")) // as when all of a round's members have died
	barrier := NewDoubleBarrier(s.c, "/b", 3)
	for range 2 {
		first, second := begin(s.ctx, barrier.Enter), begin(s.ctx, barrier.Enter)
		s.awaitChildren("/b", 2)
		first.stillWaits(s)
		c, _ := s.connect(time.Minute)
		must(NewDoubleBarrier(c, "/b", 3).Enter(s.ctx))(t)
		var leaving []*pending[bool]
		for _, entering := range []*pending[*Round]{first, second} {
			round := must(entering.wait())(t)
			leaving = append(leaving, begin(s.ctx, func(ctx context.Context) (bool, error) { return true, round.Leave(ctx) }))
		}
		leaving[0].stillWaits(s)
		leaving[1].stillWaits(s)
		check(t, c.Close())
		must(leaving[0].wait())(t)
		must(leaving[1].wait())(t)
		s.awaitChildren("/b", 0)
	}
}

func counterScenario(t *testing.T, s *site) {
	counter := NewCounter(s.c, "/counts/a")
	want(t, must(counter.Get(s.ctx))(t), 0)
	var adders sync.WaitGroup
	for range 30 {
		adders.Go(func() {
			if _, err := counter.Add(s.ctx, 2); err != nil {
				t.Error(err)
			}
		})
	}
	adders.Wait()
	want(t, must(counter.Add(s.ctx, 0))(t), 60)
	wantErr(t, errOf(counter.Add(s.ctx, math.MaxInt64)), client.ErrLimitReached)
	want(t, must(counter.Add(s.ctx, -61))(t), -1)
	wantErr(t, errOf(counter.Add(s.ctx, math.MinInt64)), client.ErrLimitReached)
	must(s.c.Set(s.ctx, "/counts/a", []byte("text"), client.AnyVersion))(t)
	wantErr(t, errOf(counter.Add(s.ctx, 1)), client.ErrBadArguments)
}

func queueScenario(t *testing.T, s *site) {
	const items = 30
	queue, other := NewQueue(s.c, "/q"), NewQueue(s.c, "/q")
	for i := range items {
		check(t, queue.Put(s.ctx, []byte(strconv.Itoa(i))))
	}
	c, _ := s.connect(time.Minute)
	want(t, string(must(NewQueue(c, "/q").Take(s.ctx))(t).Data), "0")
	for i := 1; i < items; i++ {
		from := other
		if i == 1 || i > 20 { // it has to pass over what the other has finished
			from = queue
		}
		item := must(from.Take(s.ctx))(t)
		want(t, string(item.Data), strconv.Itoa(i))
		check(t, item.Ack(item.Context()))
		check(t, item.Release(s.ctx))
	}
	taking := begin(s.ctx, queue.Take)
	taking.stillWaits(s)
	check(t, c.Close())
	item := must(taking.wait())(t)
	want(t, string(item.Data), "0")

	check(t, item.Release(s.ctx))
	again := must(other.Take(s.ctx))(t)
	wantErr(t, item.Ack(s.ctx), client.ErrFenced)
	wantErr(t, again.Ack(s.ctx, client.CheckOp("/missing", 0)), client.ErrNoNode)
	check(t, again.Release(s.ctx))
	check(t, must(queue.Take(s.ctx))(t).Ack(s.ctx))
	for _, dir := range []string{"items", "claims", "consumers"} {
		s.awaitChildren("/q/"+dir, 0)
	}
}

func lostAckScenario(t *testing.T, s *site) {
	c, l := s.connect(time.Minute)
	queue := NewQueue(c, "/q")
	check(t, queue.Put(s.ctx, nil))
	item := must(queue.Take(s.ctx))(t)
	l.dropReplies()
	acking := begin(s.ctx, func(ctx context.Context) (bool, error) { return true, item.Ack(ctx, client.CreateOp("/done", nil)) })
	s.awaitChildren("/q/items", 0)
	l.cut()
	must(acking.wait())(t)
}

func serverSetScenario(t *testing.T, s *site) {
	set := NewServerSet(s.c, "/web")
	next := follow(t, set.Watch(s.ctx))
	want(t, len(next()), 0)
	hold := must(set.Register(s.ctx, Instance{Endpoint: Endpoint{"::1", 80}}))(t)
	want(t, hold.Path(), "/web/member_0000000000")
	want(t, string(must(s.c.Get(s.ctx, hold.Path()))(t).Data), `{"serviceEndpoint":{"host":"::1","port":80},"additionalEndpoints":{},"status":"ALIVE"}`)
	want(t, next()[0].Endpoint.String(), "[::1]:80")
	for _, data := range []string{
		"not JSON", `{"status":"ALIVE"}`, `{"serviceEndpoint":{"host":"a","port":1},"status":"STOPPING"}`,
		"\ufeff" + `{"serviceEndpoint":{"host":"b","port":2},"additionalEndpoints":{"admin":{"host":"b","port":3}},"status":"ALIVE","shard":0,"extra":1}`,
	} {
		must(s.c.Create(s.ctx, "/web/member_", []byte(data), client.Sequential()))(t)
	}
	check(t, hold.Release(s.ctx))
	instances := must(set.Instances(s.ctx))(t)
	want(t, len(instances), 1)
	want(t, instances[0].Additional["admin"], Endpoint{"b", 3})
	want(t, *instances[0].Shard, 0)
}

func cacheScenario(t *testing.T, s *site) {
	c, l := s.connect(time.Minute, client.WithWatchBuffer(4))
	cache := must(OpenCache(s.ctx, c, "/tree"))(t)
	want(t, len(cache.All()), 0)
	changed := cache.Changed()
	check(t, s.c.EnsurePath(s.ctx, "/tree/a/b"))
	<-changed
	awaitMatch(t, cache, s.c, "/tree")

	var burst []client.Op // more than the watcher's buffer
	for i := range 50 {
		burst = append(burst, client.CreateOp(fmt.Sprint("/tree/n", i), []byte("new")))
	}
	must(s.c.Multi(s.ctx, burst...))(t)
	awaitMatch(t, cache, s.c, "/tree")
	want(t, len(cache.Children("/tree")), 51)

	l.goDown()
	must(s.c.DeleteTree(s.ctx, "/tree/a", client.AnyVersion, 0))(t)
	must(s.c.Set(s.ctx, "/tree/n1", []byte("missed"), client.AnyVersion))(t)
	l.comeUp()
	awaitMatch(t, cache, s.c, "/tree")
	entry, _ := cache.Get("/tree/n1")
	want(t, entry.Version, 1)

	whole := must(OpenCache(s.ctx, s.c, "/"))(t)
	want(t, len(whole.Children("/")), 1)
	whole.Close()
	wantErr(t, whole.Err(), client.ErrClosed)
	check(t, c.Close())
	servertest.Eventually(t, "the cache ends with its client", func() bool { return cache.Err() != nil })
	<-cache.Changed()
}

func configScenario(t *testing.T, s *site) {
	config := NewConfig(s.c, "/config")
	reading := begin(s.ctx, config.Read)
	reading.stillWaits(s)
	check(t, config.Publish(s.ctx, generation(1)))
	want(t, sameValues(must(reading.wait())(t).Values, generation(1)), true)

	next := follow(t, config.Watch(s.ctx))
	version := next().Version
	wantErr(t, config.Publish(s.ctx, map[string][]byte{"a/b": nil}), client.ErrBadArguments)
	wantErr(t, config.Publish(s.ctx, map[string][]byte{"huge": make([]byte, 2<<20)}), client.ErrTooLarge)
	want(t, must(config.Read(s.ctx))(t).Version, version)
	for _, values := range []map[string][]byte{generation(2), {"empty": nil}, {}} {
		check(t, config.Publish(s.ctx, values))
		settings := next()
		if !sameValues(settings.Values, values) || settings.Version <= version {
			t.Fatalf("got %q at version %d after %d, want %q", settings.Values, settings.Version, version, values)
		}
		version = settings.Version
	}
}

func deadPublisherScenario(t *testing.T, s *site) {
	const count, valueBytes = 200, 5000
	config, large := NewConfig(s.c, "/config"), map[string][]byte{}
	for i := range count {
		large[fmt.Sprint("large", i)] = make([]byte, valueBytes)
	}
	check(t, config.Publish(s.ctx, generation(1)))
	c, l := s.connect(2 * shortSession)
	l.change(func() { l.budget = count * valueBytes * 3 / 4 })
	dying := begin(s.ctx, func(ctx context.Context) (bool, error) { return true, NewConfig(c, "/config").Publish(ctx, large) })
	servertest.Eventually(t, "some values are written", func() bool {
		return slices.ContainsFunc(children(t, s.c, "/config/settings"), func(name string) bool { return large[name] != nil })
	})
	reading := begin(s.ctx, config.Read)
	s.awaitChildren("/config/publishers", 0)
	reading.stillWaits(s)
	l.comeUp()
	check(t, config.Publish(s.ctx, generation(2)))
	wantErr(t, errOf(dying.wait()), client.ErrSessionExpired)
	want(t, sameValues(must(reading.wait())(t).Values, generation(2)), true)
}

// overtakenReaderScenario starts a publication after a reader has seen ready, and before it reads the values.
func overtakenReaderScenario(t *testing.T, s *site) {
	config := NewConfig(s.c, "/config")
	check(t, config.Publish(s.ctx, generation(1)))
	c, l := s.connect(time.Minute)
	overtaken := make(chan error, 1)
	overtake := sync.OnceFunc(func() {
		overtaken <- errOf(s.c.Multi(s.ctx,
			client.DeleteOp("/config/ready", client.AnyVersion), client.SetOp("/config/settings/key5", nil, client.AnyVersion)))
	})
	l.change(func() {
		l.beforeWrite = func(request []byte) {
			if bytes.Contains(request, []byte("/settings")) {
				overtake()
			}
		}
	})
	reading := begin(s.ctx, NewConfig(c, "/config").Read)
	check(t, <-overtaken)
	reading.stillWaits(s)
	check(t, config.Publish(s.ctx, generation(2)))
	want(t, sameValues(must(reading.wait())(t).Values, generation(2)), true)
}
