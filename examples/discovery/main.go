// Discovery follows a service whose instances come, leave and crash.
package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
	"github.com/paddock/paddock/examples/internal/demo"
)

func main() { demo.Main(run) }

func run(ctx context.Context, address string, out io.Writer) error {
	var sessions [2]*client.Supervisor
	for i, timeout := range []time.Duration{time.Minute, 2 * time.Second} {
		s, err := client.Supervise(ctx, address, client.WithSessionTimeout(timeout))
		if err != nil {
			return err
		}
		defer s.Close()
		sessions[i] = s
	}
	steady, fragile := sessions[0], sessions[1]

	registrations := map[string]*recipe.Membership{} // each comes back by itself if its session is lost
	register := func(s *client.Supervisor, host string) (err error) {
		instance := recipe.Instance{Endpoint: recipe.Endpoint{Host: host, Port: 8000}}
		registrations[host], err = recipe.NewSupervised(s).Register(ctx, "/services/web", instance)
		return err
	}
	script := []struct {
		event string
		do    func() error
	}{
		{"web-1 starts", func() error { return register(steady, "web-1") }},
		{"web-2 starts", func() error { return register(fragile, "web-2") }},
		{"web-3 starts", func() error { return register(steady, "web-3") }},
		{"web-1 shuts down", func() error { return registrations["web-1"].Leave(ctx) }},
		{"web-2 crashes, and its session expires", func() error { fragile.Detach(); return nil }},
	}

	for instances, err := range recipe.NewSupervised(steady).WatchServerSet(ctx, "/services/web") {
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
