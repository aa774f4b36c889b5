package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
)

// master reads the job from a cache, and writes only what is safe to write twice. So it outlives its session.
type master struct {
	*client.Supervisor
	job   *recipe.Cache
	out   io.Writer
	round int
}

func prepare(ctx context.Context, c *client.Client) error {
	return errors.Join(
		c.EnsurePath(ctx, healthyDir),
		c.EnsurePath(ctx, unhealthyDir),
		recipe.NewBarrier(c, barrierPath(1)).Raise(ctx))
}

func (m *master) run(ctx context.Context, expected int) error {
	registered := func() bool { return len(m.names(healthyDir))+len(m.names(unhealthyDir)) >= expected }
	if err := m.job.Await(ctx, registered); err != nil {
		return err
	}
	p := plan{Workers: m.names(healthyDir), Distances: slices.Repeat([]int{unreached}, vertices)}
	p.Distances[0] = 0
	fmt.Fprintln(m.out, "healthy:", p.Workers, "unhealthy:", m.names(unhealthyDir))

	for step := 1; len(p.Workers) > 0; {
		if err := m.startRound(ctx, p); err != nil {
			return err
		}
		if err := m.job.Await(ctx, m.allLiveWorkersAnswered); err != nil {
			return err
		}
		if lost := without(p.Workers, m.names(roundPath(m.round))); len(lost) > 0 {
			p.Workers = without(p.Workers, lost)
			fmt.Fprintf(m.out, "superstep %d: %v died, so %v repeat it\n", step, lost, p.Workers)
			continue
		}
		changed, err := m.collect(p)
		if err != nil {
			return err
		}
		fmt.Fprintf(m.out, "superstep %d: %v shortened %d of %d distances\n", step, p.Workers, changed, vertices)
		step++
		if changed == 0 {
			fmt.Fprintln(m.out, "distances:", p.Distances)
			return m.startRound(ctx, plan{})
		}
	}
	return errors.New("no healthy worker is left")
}

func (m *master) allLiveWorkersAnswered() bool {
	return len(without(m.names(healthyDir), m.names(roundPath(m.round)))) == 0
}

// startRound raises the next barrier before it lowers this one, so no worker runs ahead.
func (m *master) startRound(ctx context.Context, p plan) error {
	m.round++
	return m.Run(ctx, func(ctx context.Context, c *client.Client) error {
		if err := putJSON(ctx, c, roundPath(m.round), p); err != nil {
			return err
		}
		if err := recipe.NewBarrier(c, barrierPath(m.round+1)).Raise(ctx); err != nil {
			return err
		}
		return recipe.NewBarrier(c, barrierPath(m.round)).Lower(ctx)
	})
}

// collect merges the workers' results into the plan's distances.
func (m *master) collect(p plan) (changed int, err error) {
	for _, entry := range m.job.Children(roundPath(m.round)) {
		var result map[int]int
		if err := json.Unmarshal(entry.Data, &result); err != nil {
			return 0, err
		}
		for v, distance := range result {
			if distance < p.Distances[v] {
				p.Distances[v] = distance
				changed++
			}
		}
	}
	return changed, nil
}

func (m *master) names(dir string) (names []string) {
	for _, entry := range m.job.Children(dir) {
		names = append(names, path.Base(entry.Path))
	}
	return names
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
