package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
)

type master struct {
	c     *client.Client
	out   io.Writer
	round int
}

func (m *master) prepare(ctx context.Context) error {
	return errors.Join(
		m.c.EnsurePath(ctx, healthyDir),
		m.c.EnsurePath(ctx, unhealthyDir),
		recipe.NewBarrier(m.c, barrierPath(1)).Raise(ctx))
}

func (m *master) run(ctx context.Context, expected int) error {
	healthy, unhealthy, err := m.awaitChildren(ctx, healthyDir, unhealthyDir, func(healthy, unhealthy []string) bool {
		return len(healthy)+len(unhealthy) >= expected
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(m.out, "healthy:", healthy, "unhealthy:", unhealthy)

	p := plan{Workers: healthy, Distances: slices.Repeat([]int{unreached}, vertices)}
	p.Distances[0] = 0
	for step := 1; len(p.Workers) > 0; {
		if err := m.startRound(ctx, p); err != nil {
			return err
		}
		alive, finished, err := m.awaitChildren(ctx, healthyDir, roundPath(m.round), func(alive, finished []string) bool {
			return len(without(alive, finished)) == 0
		})
		if err != nil {
			return err
		}
		if lost := without(p.Workers, finished); len(lost) > 0 {
			fmt.Fprintf(m.out, "superstep %d: %v died, so %v repeat it\n", step, lost, alive)
			p.Workers = alive
			continue
		}
		changed, err := m.collect(ctx, p)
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

// startRound raises the next barrier before it lowers this one, so no worker runs ahead.
func (m *master) startRound(ctx context.Context, p plan) error {
	m.round++
	if err := createJSON(ctx, m.c, roundPath(m.round), p); err != nil {
		return err
	}
	if err := recipe.NewBarrier(m.c, barrierPath(m.round+1)).Raise(ctx); err != nil {
		return err
	}
	return recipe.NewBarrier(m.c, barrierPath(m.round)).Lower(ctx)
}

// collect merges the workers' results into the plan's distances.
func (m *master) collect(ctx context.Context, p plan) (changed int, err error) {
	for _, name := range p.Workers {
		var result map[int]int
		if err := readJSON(ctx, m.c, roundPath(m.round)+"/"+name, &result); err != nil {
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

// condition tests the children of two nodes.
type condition func(a, b []string) bool

// awaitChildren watches the children of two nodes until enough is true of them.
func (m *master) awaitChildren(ctx context.Context, dirA, dirB string, enough condition) (a, b []string, err error) {
	for done := false; !done && err == nil; {
		listA, watchA := m.c.ChildrenWAsync(ctx, dirA)
		listB, watchB := m.c.ChildrenWAsync(ctx, dirB)
		a, err = listA.Wait(ctx)
		if err == nil {
			b, err = listB.Wait(ctx)
		}
		done = enough(a, b)
		if !done && err == nil {
			select {
			case <-watchA.Events():
			case <-watchB.Events():
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		watchA.Close()
		watchB.Close()
	}
	return a, b, err
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
