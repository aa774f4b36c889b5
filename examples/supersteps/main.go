// Supersteps finds distances in a graph as Apache Giraph would: a master waits
// for its workers to register as healthy or unhealthy, and leads the healthy
// ones through supersteps with barriers. One worker dies on the way.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/paddock/paddock/client"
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
	c, err := client.Connect(ctx, s.Addr())
	if err != nil {
		return err
	}
	defer c.Close()
	m := &master{c: c, out: out}
	if err := m.prepare(ctx); err != nil {
		return err
	}

	workers := []worker{{name: "w1"}, {name: "w2", diesInRound: 2}, {name: "w3"}, {name: "w4", unhealthy: true}}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	for _, w := range workers {
		running.Go(func() {
			if err := w.run(ctx, s.Addr()); err != nil {
				fail(fmt.Errorf("%s: %w", w.name, err))
			}
		})
	}
	if err := m.run(ctx, len(workers)); err != nil {
		fail(err)
	}
	running.Wait()
	return context.Cause(ctx)
}
