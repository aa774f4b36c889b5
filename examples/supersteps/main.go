// Supersteps finds distances in a graph as Apache Giraph would: a master waits
// for its workers to register as healthy or unhealthy, and leads the healthy
// ones through supersteps with barriers. One worker dies on the way.
package main

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
	"github.com/paddock/paddock/examples/internal/demo"
)

func main() { demo.Main(run) }

func run(ctx context.Context, address string, out io.Writer) error {
	s, err := client.Supervise(ctx, address)
	if err != nil {
		return err
	}
	defer s.Close()
	job, err := recipe.NewSupervised(s).OpenCache(ctx, "/job")
	if err != nil {
		return err
	}
	m := &master{Supervisor: s, job: job, out: out}
	if err := s.Run(ctx, prepare); err != nil {
		return err
	}

	workers := []worker{{name: "w1"}, {name: "w2", diesInRound: 2}, {name: "w3"}, {name: "w4", unhealthy: true}}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	for _, w := range workers {
		running.Go(func() {
			if err := w.run(ctx, address); err != nil {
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
