// Settings has a leader publish 5,000 settings behind a ready node, pipelined
// and then one by one, and prints the time that each way takes.
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
	"github.com/paddock/paddock/examples/internal/demo"
)

func main() {
	demo.Main(func(ctx context.Context, address string, out io.Writer) error { return run(ctx, address, out, 5000) })
}

func run(ctx context.Context, address string, out io.Writer, count int) error {
	c, err := client.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer c.Close()
	reader, err := client.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer reader.Close()

	leadership, err := recipe.NewElection(c, "/app/leader").Campaign(ctx, "leader-1")
	if err != nil {
		return err
	}

	for _, way := range []struct {
		name    string
		publish func(context.Context, map[string][]byte) error
	}{
		{"pipelined", recipe.NewConfig(c, "/app/config").Publish},
		{"one by one", func(ctx context.Context, values map[string][]byte) error {
			return updateOneByOne(ctx, c, leadership, values)
		}},
	} {
		values := map[string][]byte{}
		for i := range count {
			values[fmt.Sprintf("setting-%04d", i)] = fmt.Appendf(nil, "%d, written %s", i, way.name)
		}
		start := time.Now()
		if err := way.publish(leadership.Context(), values); err != nil {
			return err
		}
		took := time.Since(start).Round(time.Millisecond)

		settings, err := recipe.NewConfig(reader, "/app/config").Read(ctx)
		if err != nil {
			return err
		}
		if !maps.EqualFunc(settings.Values, values, bytes.Equal) {
			return fmt.Errorf("the reader got other settings than were written %s", way.name)
		}
		fmt.Fprintf(out, "%s: %d settings published in %v, and read whole\n", way.name, len(settings.Values), took)
	}
	return leadership.Release(ctx)
}

// updateOneByOne takes the steps of Config.Publish, but waits for each write before it sends the next.
func updateOneByOne(ctx context.Context, c *client.Client, leadership *recipe.Hold, values map[string][]byte) error {
	ops := []client.Op{client.DeleteOp("/app/config/ready", client.AnyVersion)}
	for name, value := range values {
		ops = append(ops, client.SetOp("/app/config/settings/"+name, value, client.AnyVersion))
	}
	for _, op := range append(ops, client.CreateOp("/app/config/ready", nil)) {
		if _, err := c.Multi(ctx, leadership.Fence(), op); err != nil {
			return err
		}
	}
	return nil
}
