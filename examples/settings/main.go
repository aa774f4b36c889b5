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
	demo.Main(func(ctx context.Context, address string, out io.Writer) error {
		return run(ctx, address, out, 5000)
	})
}

func run(ctx context.Context, address string, out io.Writer, count int) error {
	s, err := client.Supervise(ctx, address)
	if err != nil {
		return err
	}
	defer s.Close()
	// If the leadership or the session is lost midway, Lead campaigns and starts again.
	lead := func(ctx context.Context, leadership *recipe.Hold) error { return compare(ctx, leadership, out, count) }
	return recipe.NewSupervised(s).Lead(ctx, "/app/leader", "leader-1", lead)
}

func compare(ctx context.Context, leadership *recipe.Hold, out io.Writer, count int) error {
	config := recipe.NewConfig(leadership.Client(), "/app/config")
	for _, way := range []struct {
		name    string
		publish func(context.Context, map[string][]byte) error
	}{
		{"pipelined", config.Publish},
		{"one by one", oneByOne{leadership}.publish},
	} {
		values := map[string][]byte{}
		for i := range count {
			values[fmt.Sprintf("setting-%04d", i)] = fmt.Appendf(nil, "%d, written %s", i, way.name)
		}
		start := time.Now()
		if err := way.publish(ctx, values); err != nil {
			return err
		}
		took := time.Since(start).Round(time.Millisecond)

		settings, err := config.Read(ctx)
		if err != nil {
			return err
		}
		if !maps.EqualFunc(settings.Values, values, bytes.Equal) {
			return fmt.Errorf("other settings were read than were written %s", way.name)
		}
		fmt.Fprintf(out, "%s: %d settings published in %v, and read whole\n", way.name, len(settings.Values), took)
	}
	return nil
}

// oneByOne takes the steps of Config.Publish, but waits for each write before it sends the next.
type oneByOne struct{ *recipe.Hold }

func (h oneByOne) publish(ctx context.Context, values map[string][]byte) error {
	ops := []client.Op{client.DeleteOp("/app/config/ready", client.AnyVersion)}
	for name, value := range values {
		ops = append(ops, client.SetOp("/app/config/settings/"+name, value, client.AnyVersion))
	}
	for _, op := range append(ops, client.CreateOp("/app/config/ready", nil)) {
		if _, err := h.Client().Multi(ctx, h.Fence(), op); err != nil {
			return err
		}
	}
	return nil
}
