// Discovery follows a service whose instances come, leave and crash.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
	"github.com/paddock/paddock/server"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "paddock")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s, err := server.Start(server.Config{
		DataDir: dir, ClientAddress: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler),
		TickTime: 100 * time.Millisecond, MaxSessionTimeout: time.Minute, // allows short sessions
	})
	if err != nil {
		return err
	}
	defer s.Close()
	var clients [3]*client.Client
	for i, timeout := range []time.Duration{time.Minute, time.Minute, 2 * time.Second} {
		if clients[i], err = client.Connect(ctx, s.Addr(), client.WithSessionTimeout(timeout)); err != nil {
			return err
		}
		defer clients[i].Close()
	}
	balancer, steady, fragile := clients[0], clients[1], clients[2]

	registrations := map[string]*recipe.Hold{}
	register := func(c *client.Client, host string) (err error) {
		instance := recipe.Instance{Endpoint: recipe.Endpoint{Host: host, Port: 8000}}
		registrations[host], err = recipe.NewServerSet(c, "/services/web").Register(ctx, instance)
		return err
	}
	script := []struct {
		event string
		do    func() error
	}{
		{"web-1 starts", func() error { return register(steady, "web-1") }},
		{"web-2 starts", func() error { return register(fragile, "web-2") }},
		{"web-3 starts", func() error { return register(steady, "web-3") }},
		{"web-1 shuts down", func() error { return registrations["web-1"].Release(ctx) }},
		{"web-2 crashes, and its session expires", func() error { fragile.Detach(); return nil }},
	}

	for instances, err := range recipe.NewServerSet(balancer, "/services/web").Watch(ctx) {
		if err != nil {
			return err
		}
		var endpoints []recipe.Endpoint
		for _, instance := range instances {
			endpoints = append(endpoints, instance.Endpoint)
		}
		fmt.Fprintln(out, "  the balancer sees", endpoints)
		if len(script) == 0 {
			break
		}
		fmt.Fprintln(out, script[0].event)
		if err := script[0].do(); err != nil {
			return err
		}
		script = script[1:]
	}
	return nil
}
