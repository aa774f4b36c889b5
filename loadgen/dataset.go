package loadgen

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

// Dataset is a subtree of keys, and a count of the writes that loads made to it.
type Dataset struct {
	data      Data
	root      string
	keysSent  int
	writers   uint64
	creations []creations
	// Sets that were acknowledged, and those whose outcome is unknown.
	sets, doubtfulSets int64
}

// Run creates a dataset, loads it, audits it and removes it. If ctx ends during
// the load, the result covers the time up to then. The error includes [Result.Err].
func Run(ctx context.Context, data Data, load Load) (*Result, error) {
	if err := load.validate(); err != nil {
		return nil, err
	}
	d, err := Create(ctx, data)
	if err != nil {
		return nil, err
	}
	result, err := d.Run(ctx, load)
	if err == nil {
		err = result.Err()
	}
	if err == nil && ctx.Err() == nil {
		err = d.Audit(ctx)
	}
	return result, errors.Join(err, d.Remove(context.WithoutCancel(ctx)))
}

// Create makes the keys under a new top-level znode. If it fails, it removes them.
func Create(ctx context.Context, data Data) (*Dataset, error) {
	if err := data.validate(); err != nil {
		return nil, err
	}
	c, err := connect(ctx, data.Server, client.WithFailFast())
	if err != nil {
		return nil, err
	}
	defer c.Close()
	name := fmt.Sprintf("/loadgen-%08x", rand.Uint32())
	_, err = c.Create(context.WithoutCancel(ctx), name, nil)
	if errors.Is(err, client.ErrNoNode) {
		return nil, fmt.Errorf("the chroot %s must be created first: %w", c.ServerPath("/"), client.ErrNoNode)
	}
	if err != nil {
		return nil, err
	}
	d := &Dataset{data: data, root: c.ServerPath(name)}
	if err := d.fill(ctx, c); err != nil {
		return nil, errors.Join(fmt.Errorf("creating the keys: %w", err), d.remove(context.WithoutCancel(ctx), c))
	}
	return d, nil
}

func (d *Dataset) fill(ctx context.Context, c *client.Client) error {
	names := newNames(d.root, d.data)
	value := make([]byte, d.data.ValueSize)
	request := wire.Request{Op: wire.OpCreate, Path: []byte(d.root + createdParent)}
	p := pipe{client: c, check: func(_ int, reply *wire.Reply) error { return refusal(reply) }}
	p.send(ctx, &request)
	for key := uint32(0); int(key) < d.data.Keys && p.failure() == nil; key++ {
		if key%names.fanout == 0 {
			request.Path, request.Data = names.parent(key/names.fanout), nil
			p.send(ctx, &request)
		}
		fillValue(value, key, 0)
		request.Path, request.Data = names.key(key), value
		p.send(ctx, &request)
		d.keysSent++
	}
	return p.wait()
}

// Audit reads every key back. It fails if a value is wrong, or if the keys'
// versions do not add up to the sets acknowledged, as when one was lost or applied twice.
func (d *Dataset) Audit(ctx context.Context) error {
	c, err := connect(ctx, d.data.Server)
	if err != nil {
		return err
	}
	defer c.Close()
	var versions uint32 // wraps, as a version does
	p := pipe{client: c, check: func(key int, reply *wire.Reply) error {
		if reply.Err == wire.OK && !isValue(reply.Data, uint32(key), d.data.ValueSize) {
			return fmt.Errorf("key %x has a wrong value", key)
		}
		versions += uint32(reply.Stat.Version)
		return refusal(reply)
	}}
	names := newNames(d.root, d.data)
	request := wire.Request{Op: wire.OpGetData, Flags: wire.FlagStat}
	for key := 0; key < d.data.Keys && p.failure() == nil; key++ {
		request.Path = names.key(uint32(key))
		p.send(ctx, &request)
	}
	if err := p.wait(); err != nil {
		return fmt.Errorf("reading the keys back: %w", err)
	}
	if extra := versions - uint32(d.sets); int64(extra) > d.doubtfulSets {
		return fmt.Errorf("%d sets were acknowledged and %d are in doubt, but the keys show %d",
			d.sets, d.doubtfulSets, d.sets+int64(int32(extra)))
	}
	return nil
}

// Remove deletes the dataset and all that loads created in it.
func (d *Dataset) Remove(ctx context.Context) error {
	c, err := connect(ctx, d.data.Server, client.WithFailFast())
	if err != nil {
		return fmt.Errorf("%s is left behind: %w", d.root, err)
	}
	defer c.Close()
	return d.remove(ctx, c)
}

// remove deletes the paths that the loads sent. It lists nothing, since millions of names would not fit a reply.
func (d *Dataset) remove(ctx context.Context, c *client.Client) error {
	p := pipe{client: c, check: func(_ int, reply *wire.Reply) error {
		if reply.Err == wire.ErrNoNode {
			return nil
		}
		return refusal(reply)
	}}
	names := newNames(d.root, d.data)
	request := wire.Request{Op: wire.OpDelete, Version: wire.AnyVersion}
	remove := func(path []byte) {
		request.Path = path
		p.send(ctx, &request)
	}
	for _, made := range d.creations {
		for serial := made.deleted; serial < made.created; serial++ {
			remove(names.created(made.writer, serial))
		}
	}
	for key := range uint32(d.keysSent) {
		remove(names.key(key))
		if (key+1)%names.fanout == 0 || int(key+1) == d.keysSent {
			remove(names.parent(key / names.fanout))
		}
	}
	remove([]byte(d.root + createdParent))
	remove([]byte(d.root))
	if err := p.wait(); err != nil {
		return fmt.Errorf("%s is left behind: %w", d.root, err)
	}
	return nil
}

func refusal(reply *wire.Reply) error {
	if reply.Err != wire.OK {
		return fmt.Errorf("%v: %w", reply.Op, reply.Err)
	}
	return nil
}
