package main

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
)

type worker struct {
	name        string
	unhealthy   bool
	diesInRound int
}

func (w worker) run(ctx context.Context, address string) error {
	timeout := time.Minute
	dir := healthyDir
	if w.diesInRound > 0 {
		timeout = 2 * time.Second // how long the master takes to notice
	}
	if w.unhealthy {
		dir = unhealthyDir
	}
	c, err := client.Connect(ctx, address, client.WithSessionTimeout(timeout))
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := c.Create(ctx, dir+"/"+w.name, nil, client.Ephemeral()); err != nil {
		return err
	}
	for round := 1; ; round++ {
		if err := recipe.NewBarrier(c, barrierPath(round)).Wait(ctx); err != nil {
			return err
		}
		var p plan
		if err := readJSON(ctx, c, roundPath(round), &p); err != nil || len(p.Workers) == 0 {
			return err
		}
		if round == w.diesInRound {
			c.Detach() // leaves the session open, as a crash would
			return nil
		}
		if at := slices.Index(p.Workers, w.name); at >= 0 {
			if err := putJSON(ctx, c, roundPath(round)+"/"+w.name, p.relax(at)); err != nil {
				return err
			}
		}
	}
}

func readJSON[T any](ctx context.Context, c *client.Client, path string, value *T) error {
	node, err := c.Get(ctx, path)
	if err != nil {
		return err
	}
	return json.Unmarshal(node.Data, value)
}

func putJSON[T any](ctx context.Context, c *client.Client, path string, value T) error {
	_, err := c.ModifyOrCreate(ctx, path, func([]byte) ([]byte, error) { return json.Marshal(value) })
	return err
}
