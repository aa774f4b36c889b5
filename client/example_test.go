package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/server"
)

// must stands in for error handling, to keep the examples short.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// embedded starts a server with no data, and connects to it.
func embedded(ctx context.Context) (c *client.Client, stop func()) {
	dir := must(os.MkdirTemp("", "paddock"))
	s := must(server.Start(server.Config{DataDir: dir, ClientAddress: "127.0.0.1:0"}))
	c = must(client.Connect(ctx, s.Addr()))
	return c, func() {
		c.Close()
		s.Close()
		os.RemoveAll(dir)
	}
}

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "paddock"))
	defer os.RemoveAll(dir)
	s := must(server.Start(server.Config{DataDir: dir, ClientAddress: "127.0.0.1:0"}))
	defer s.Close()

	c := must(client.Connect(ctx, s.Addr()))
	defer c.Close()
	must(c.Create(ctx, "/greeting", []byte("hello")))
	node := must(c.Get(ctx, "/greeting"))
	fmt.Println(string(node.Data))

	must(c.Set(ctx, "/greeting", []byte("hi"), node.Stat.Version))
	_, err := c.Set(ctx, "/greeting", []byte("stale"), node.Stat.Version)
	fmt.Println(errors.Is(err, client.ErrBadVersion), err)
	// Output:
	// hello
	// true setData "/greeting": version does not match (it is 1)
}

func ExampleClient_CreateAsync() {
	ctx := context.Background()
	c, stop := embedded(ctx)
	defer stop()

	must(c.Create(ctx, "/jobs", nil))
	var creates []*client.Future[client.Node]
	for range 3 {
		creates = append(creates, c.CreateAsync(ctx, "/jobs/job-", nil, client.Sequential()))
	}
	for _, create := range creates {
		fmt.Println(must(create.Wait(ctx)).Path)
	}
	// Output:
	// /jobs/job-0000000000
	// /jobs/job-0000000001
	// /jobs/job-0000000002
}

func ExampleClient_ExistsW() {
	ctx := context.Background()
	c, stop := embedded(ctx)
	defer stop()

	stat, watcher, err := c.ExistsW(ctx, "/ready")
	if err != nil {
		log.Fatal(err)
	}
	defer watcher.Close()
	fmt.Println("exists:", stat != nil)

	must(c.Create(ctx, "/ready", nil))
	event := must(watcher.Next(ctx))
	fmt.Println(event.Type, event.Path)
	// Output:
	// exists: false
	// created /ready
}

func ExampleClient_OpenStream() {
	ctx := context.Background()
	c, stop := embedded(ctx)
	defer stop()

	must(c.Create(ctx, "/config", []byte("v1")))
	stream := must(c.OpenStream(ctx, "/config", client.Subtree(), client.WithListing()))
	defer stream.Close()
	must(c.Create(ctx, "/config/size", []byte("10")))
	must(c.Set(ctx, "/config/size", []byte("20"), client.AnyVersion))

	for range 3 {
		update := must(stream.Next(ctx))
		for _, change := range update.Changes {
			fmt.Println(update.Listing, change.Type, change.Path, string(change.Data))
		}
	}
	// Output:
	// true created /config v1
	// false created /config/size 10
	// false changed /config/size 20
}

func ExampleClient_Lease() {
	ctx := context.Background()
	c, stop := embedded(ctx)
	defer stop()

	owner := must(c.Create(ctx, "/owner", nil, client.Ephemeral()))
	held, release, err := c.Lease(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer release()

	// held ends before the session can, and the fence guards writes even after that.
	fence := client.CheckCreatedOp(owner.Path, owner.Stat.Czxid)
	_, err = c.Multi(held, fence, client.CreateOp("/first", nil))
	fmt.Println(err)

	if err := c.Delete(ctx, owner.Path, client.AnyVersion); err != nil {
		log.Fatal(err)
	}
	_, err = c.Multi(held, fence, client.CreateOp("/second", nil))
	fmt.Println(err)
	// Output:
	// <nil>
	// multi operation 0 "/owner": fencing token is no longer held
}
