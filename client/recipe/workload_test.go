package recipe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

func barrierWorkload(w *chaos) {
	var raised, lowering atomic.Int64
	w.spawn("gatekeeper", 1, func(ctx context.Context, a *actor) error {
		barrier := NewBarrier(a.c, "/barrier")
		if err := barrier.Raise(ctx); err != nil {
			return err
		}
		raised.Store(lowering.Load() + 1)
		if err := a.linger(nil); err != nil {
			return err
		}
		lowering.Add(1)
		return barrier.Lower(ctx)
	})
	w.spawn("waiter", 1, func(ctx context.Context, a *actor) error {
		a.mayExpire()
		up := raised.Load()
		err := NewBarrier(a.c, "/barrier").Wait(ctx)
		if err == nil && lowering.Load() < up {
			a.t.Errorf("passed barrier %d while it was up", up)
		}
		return err
	})
}

func doubleBarrierWorkload(w *chaos) {
	const members = 3
	var mu sync.Mutex
	arrivals, rounds := 0, map[int64]map[*actor]context.Context{}
	locked := func(f func()) { mu.Lock(); defer mu.Unlock(); f() }
	w.spawn("member", members, func(ctx context.Context, a *actor) error {
		locked(func() { arrivals++ })
		round, err := NewDoubleBarrier(a.c, "/double", members).Enter(ctx)
		if err != nil {
			return err
		}
		alive, err := round.member.hold(ctx)
		if err != nil {
			return err
		}
		defer alive.cancel(nil)
		locked(func() {
			if rounds[round.began] == nil {
				rounds[round.began] = map[*actor]context.Context{}
			}
			rounds[round.began][a] = alive.Context()
			if len(rounds)*members > arrivals {
				a.t.Errorf("%d rounds began with %d arrivals", len(rounds), arrivals)
			}
		})
		if err := a.linger(nil); err != nil {
			return err
		}
		locked(func() { delete(rounds[round.began], a) })
		if err := round.Leave(ctx); err != nil {
			return err
		}
		locked(func() {
			for other, life := range rounds[round.began] {
				if life.Err() == nil {
					a.t.Errorf("%s left while %s was working", a.name, other.name)
				}
			}
		})
		return nil
	})
}

// inDoubt reports whether a write failed without a verdict.
func inDoubt(err error) bool {
	return errors.Is(err, client.ErrOutcomeUnknown) || errors.Is(err, client.ErrConnectionLost)
}

func counterWorkload(w *chaos) {
	var sums sync.Map
	var sure, unsure atomic.Int64
	w.spawn("adder", 3, func(ctx context.Context, a *actor) error {
		a.mayExpire()
		sum, err := NewCounter(a.c, "/counter").Add(ctx, 1)
		if err == nil {
			sure.Add(1)
			if _, twice := sums.LoadOrStore(sum, true); twice {
				a.t.Errorf("two adders got the sum %d", sum)
			}
		} else if errors.Is(err, client.ErrOutcomeUnknown) {
			unsure.Add(1)
		}
		if inDoubt(err) && a.c.Err() == nil {
			return nil
		}
		return err
	})
	w.checks = append(w.checks, func(ctx context.Context) {
		if got, err := NewCounter(w.witness, "/counter").Get(ctx); err != nil || got < sure.Load() || got > sure.Load()+unsure.Load() {
			w.t.Errorf("counter is %d, %v after %d adds and %d in doubt", got, err, sure.Load(), unsure.Load())
		}
	})
}

func queueWorkload(w *chaos) {
	var put, acked, rooms sync.Map
	var next, backlog atomic.Int64
	// A second delivery after an acknowledgement would fail with ErrNodeExists.
	consume := func(ctx context.Context, item *Item, by string) error {
		err := item.Ack(ctx, client.CreateOp("/done-"+string(item.Data), []byte(by)))
		if err == nil {
			acked.Store(string(item.Data), by)
		}
		return errors.Join(err, item.Release(ctx))
	}
	w.spawn("producer", 1, func(ctx context.Context, a *actor) error {
		a.mayExpire()
		if backlog.Load() > 5 {
			return a.confirmSession()
		}
		id := strconv.FormatInt(next.Add(1), 10)
		err := NewQueue(a.c, "/queue").Put(ctx, []byte(id))
		if err == nil {
			put.Store(id, true)
			backlog.Add(1)
		}
		if inDoubt(err) && a.c.Err() == nil {
			return nil
		}
		return err
	})
	var queues sync.Map // by client, so that what a Queue remembers is tested too
	w.spawn("consumer", 3, func(ctx context.Context, a *actor) error {
		queue, _ := queues.LoadOrStore(a.c, NewQueue(a.c, "/queue"))
		waiting, cancel := a.impatient(ctx)
		item, err := queue.(*Queue).Take(waiting)
		cancel()
		if err != nil {
			return err
		}
		r, _ := rooms.LoadOrStore(string(item.Data), &room{capacity: 1})
		defer r.(*room).enter(a, item.Hold, 1)()
		a.mayExpire()
		if a.random.IntN(5) == 0 {
			return item.Release(ctx)
		}
		backlog.Add(-1)
		return consume(ctx, item, a.name)
	})
	w.checks = append(w.checks, func(ctx context.Context) {
		queue := NewQueue(w.witness, "/queue")
		check(w.t, queue.Put(ctx, []byte("last")))
		servertest.Eventually(w.t, "the claims have gone", func() bool { return len(children(w.t, w.witness, queue.claims)) == 0 })
		for range children(w.t, w.witness, queue.items) {
			check(w.t, consume(ctx, must(queue.Take(ctx))(w.t), "witness"))
		}
		for id := range put.Range {
			done, err := w.witness.Get(ctx, fmt.Sprint("/done-", id))
			if by, known := acked.Load(id); err != nil || known && by != string(done.Data) {
				w.t.Errorf("item %v was acknowledged by %v, and done by %q, %v", id, by, done.Data, err)
			}
		}
	})
}

func groupWorkload(w *chaos) {
	w.spawn("joiner", 2, func(ctx context.Context, a *actor) error {
		group, name := NewGroup(a.c, "/group"), fmt.Sprint(a.c.Session().ID)
		hold, err := group.Join(ctx, []byte(name))
		if err != nil {
			return err
		}
		members, err := group.Members(ctx)
		own := slices.DeleteFunc(members, func(m Member) bool { return string(m.Data) != name })
		if err == nil && len(own) != 1 && hold.Context().Err() == nil {
			a.t.Errorf("%s joined once, and is in the group as %q", a.name, own)
		}
		a.mayExpire()
		return errors.Join(err, hold.Release(ctx))
	})
	w.checks = append(w.checks, func(ctx context.Context) {
		for members, err := range NewGroup(w.witness, "/group").Watch(ctx) {
			check(w.t, err)
			if len(members) == 0 {
				break
			}
		}
	})
}

// cacheWorkload moves a value along two nodes and replaces a third, all in one multi.
func cacheWorkload(w *chaos) {
	for _, node := range []string{"/cached/a", "/cached/deep/b"} {
		check(w.t, w.witness.EnsurePath(w.ctx, node))
	}
	var next atomic.Int64
	w.spawn("cache writer", 1, func(ctx context.Context, a *actor) error {
		a.mayExpire()
		value := []byte(fmt.Sprint(next.Add(1)))
		ops := []client.Op{
			client.SetOp("/cached/a", value, client.AnyVersion), client.SetOp("/cached/deep/b", value, client.AnyVersion),
			client.CreateOp("/cached/a/n", value, client.Sequential()),
		}
		old, err := a.c.Children(ctx, "/cached/a")
		for _, name := range old {
			ops = append(ops, client.DeleteOp("/cached/a/"+name, client.AnyVersion))
		}
		if err == nil {
			_, err = a.c.Multi(ctx, ops...)
		}
		if p := (place{client: a.c}); p.interrupted(ctx, err) {
			return p.sync(ctx)
		}
		return err
	})
	var caches sync.Map
	w.spawn("cache reader", 1, func(ctx context.Context, a *actor) error {
		if _, ok := caches.Load(a.c); !ok {
			cache, err := OpenCache(ctx, a.c, "/cached")
			if err != nil {
				return err
			}
			caches.Store(a.c, cache)
		}
		value, _ := caches.Load(a.c)
		cache := value.(*Cache)
		before, _ := cache.Get("/cached/a")
		a.mayExpire()
		select {
		case <-cache.Changed():
		case <-ctx.Done():
		}
		all := cache.All()
		if all[1].Version < before.Version {
			a.t.Errorf("the cache went back from %v to %v", before, all[1])
		}
		if last := all[len(all)-1]; a.c.Protocol() == wire.Native && (len(all) > 5 || all[1].Mzxid != last.Mzxid && last.Version > 0) {
			a.t.Errorf("the cache shows part of a multi: %v", all)
		}
		return cache.Err()
	})
	cache := must(OpenCache(w.ctx, w.witness, "/cached"))(w.t)
	w.checks = append(w.checks, func(context.Context) {
		defer cache.Close()
		awaitMatch(w.t, cache, w.witness, "/cached")
	})
}

// generation is a configuration whose names and size depend on n, and whose every value is n.
func generation(n int) map[string][]byte {
	values := map[string][]byte{}
	for i := range 10 + n%7 {
		values[fmt.Sprint("key", i+n%3)] = []byte(strconv.Itoa(n))
	}
	return values
}

func configWorkload(w *chaos) {
	var next atomic.Int64
	w.spawn("publisher", 2, func(ctx context.Context, a *actor) error {
		config := NewConfig(a.c, "/config")
		publishing, cancel := a.impatient(ctx)
		defer cancel()
		err := config.Publish(publishing, generation(int(next.Add(1))))
		a.mayExpire()
		for i := 0; i < 10 && err == nil; i++ { // leaves the readers a gap
			err = a.confirmSession()
		}
		return err
	})
	w.spawn("subscriber", 2, func(ctx context.Context, a *actor) error {
		a.mayExpire()
		settings, err := NewConfig(a.c, "/config").Read(ctx)
		if n, _ := strconv.Atoi(string(settings.Values["key5"])); err == nil && !sameValues(settings.Values, generation(n)) {
			a.t.Errorf("read a mixed configuration: %q", settings.Values)
		}
		return err
	})
}
