package recipe_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"sync"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
	"github.com/paddock/paddock/server"
)

// check and must stand in for error handling, to keep the examples short.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// embedded starts a server with no data, and connects to it.
func embedded() (ctx context.Context, c *client.Client, stop func()) {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "paddock"))
	s := must(server.Start(server.Config{DataDir: dir, ClientAddress: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}))
	c = must(client.Connect(ctx, s.Addr()))
	return ctx, c, func() {
		c.Close()
		s.Close()
		os.RemoveAll(dir)
	}
}

func ExampleMutex() {
	ctx, c, stop := embedded()
	defer stop()

	hold := must(recipe.NewMutex(c, "/locks/report").Lock(ctx))
	_, err := c.Multi(hold.Context(), hold.Fence(), client.CreateOp("/report", nil))
	fmt.Println("while holding:", err)

	check(hold.Release(ctx))
	_, err = c.Multi(ctx, hold.Fence(), client.DeleteOp("/report", client.AnyVersion))
	fmt.Println("fenced afterwards:", errors.Is(err, client.ErrFenced))
	// Output:
	// while holding: <nil>
	// fenced afterwards: true
}

func ExampleSupervised() {
	ctx, c, stop := embedded()
	defer stop()
	s := must(client.Supervise(ctx, c.Server()))
	defer s.Close()

	term := 0
	check(recipe.NewSupervised(s).Lead(ctx, "/leader", "ann", func(ctx context.Context, hold *recipe.Hold) error {
		term++
		fmt.Println("leading in term", term)
		if term == 1 {
			check(hold.Client().Close()) // the session is lost
			<-ctx.Done()
		}
		return nil
	}))
	// Output:
	// leading in term 1
	// leading in term 2
}

func ExampleRWMutex() {
	ctx, c, stop := embedded()
	defer stop()

	lock := recipe.NewRWMutex(c, "/locks/table")
	first, second := must(lock.RLock(ctx)), must(lock.RLock(ctx))
	check(errors.Join(first.Release(ctx), second.Release(ctx)))
	writer := must(lock.Lock(ctx))
	defer func() { check(writer.Release(ctx)) }()
	fmt.Println(writer.Token() > second.Token())
	// Output: true
}

func ExampleSemaphore() {
	ctx, c, stop := embedded()
	defer stop()

	var uploads sync.WaitGroup
	for range 3 {
		uploads.Go(func() {
			permit := must(recipe.NewSemaphore(c, "/uploads", 2).Acquire(ctx))
			defer func() { check(permit.Release(ctx)) }()
			fmt.Println("uploading, with at most one other")
		})
	}
	uploads.Wait()
	// Output:
	// uploading, with at most one other
	// uploading, with at most one other
	// uploading, with at most one other
}

func ExampleElection() {
	ctx, c, stop := embedded()
	defer stop()

	election := recipe.NewElection(c, "/scheduler")
	leadership := must(election.Campaign(ctx, "host-1"))
	defer func() { check(leadership.Release(ctx)) }()
	fmt.Println(must(election.Leader(ctx)).ID)
	// Output: host-1
}

func ExampleBarrier() {
	ctx, c, stop := embedded()
	defer stop()

	barrier := recipe.NewBarrier(c, "/migration")
	check(barrier.Raise(ctx))
	var waiters sync.WaitGroup
	waiters.Go(func() {
		check(barrier.Wait(ctx))
		fmt.Println("serving")
	})
	fmt.Println("migrating")
	check(barrier.Lower(ctx))
	waiters.Wait()
	// Output:
	// migrating
	// serving
}

func ExampleDoubleBarrier() {
	ctx, c, stop := embedded()
	defer stop()

	var members sync.WaitGroup
	for range 2 {
		members.Go(func() {
			round := must(recipe.NewDoubleBarrier(c, "/phase", 2).Enter(ctx))
			fmt.Println("working")
			check(round.Leave(ctx))
			fmt.Println("all have finished")
		})
	}
	members.Wait()
	// Output:
	// working
	// working
	// all have finished
	// all have finished
}

func ExampleCounter() {
	ctx, c, stop := embedded()
	defer stop()

	counter := recipe.NewCounter(c, "/counters/builds")
	fmt.Println(must(counter.Add(ctx, 5)), must(counter.Add(ctx, -2)), must(counter.Get(ctx)))
	// Output: 5 3 3
}

func ExampleQueue() {
	ctx, c, stop := embedded()
	defer stop()

	queue := recipe.NewQueue(c, "/jobs")
	check(queue.Put(ctx, []byte("resize")))
	check(queue.Put(ctx, []byte("upload")))
	check(must(queue.Take(ctx)).Release(ctx)) // gives it back, as a consumer's death would
	for range 2 {
		item := must(queue.Take(ctx))
		fmt.Println(string(item.Data))
		check(item.Ack(ctx))
	}
	// Output:
	// resize
	// upload
}

func ExampleGroup() {
	ctx, c, stop := embedded()
	defer stop()

	group := recipe.NewGroup(c, "/workers")
	membership := must(group.Join(ctx, []byte("rack 7")))
	defer func() { check(membership.Release(ctx)) }()
	for _, member := range must(group.Members(ctx)) {
		fmt.Println(member.Name, string(member.Data))
	}
	// Output: member_0000000000 rack 7
}

func ExampleServerSet() {
	ctx, c, stop := embedded()
	defer stop()

	web := recipe.NewServerSet(c, "/services/web")
	registration := must(web.Register(ctx, recipe.Instance{Endpoint: recipe.Endpoint{Host: "web-1", Port: 8000}}))
	for instances, err := range web.Watch(ctx) {
		check(err)
		if len(instances) == 0 {
			fmt.Println("none left")
			break
		}
		fmt.Println(instances[0].Endpoint)
		check(registration.Release(ctx))
	}
	// Output:
	// web-1:8000
	// none left
}

func ExampleCache() {
	ctx, c, stop := embedded()
	defer stop()

	check(c.EnsurePath(ctx, "/flags"))
	cache := must(recipe.OpenCache(ctx, c, "/flags"))
	defer cache.Close()
	changed := cache.Changed()
	must(c.Create(ctx, "/flags/dark", []byte("on")))
	<-changed
	entry, found := cache.Get("/flags/dark")
	fmt.Println(string(entry.Data), found)
	// Output: on true
}

func ExampleConfig() {
	ctx, c, stop := embedded()
	defer stop()

	config := recipe.NewConfig(c, "/config")
	check(config.Publish(ctx, map[string][]byte{"host": []byte("db-1"), "port": []byte("5432")}))
	fmt.Printf("%s\n", must(config.Read(ctx)).Values)
	// Output: map[host:db-1 port:5432]
}
