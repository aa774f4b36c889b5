package recipe

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"path"

	"github.com/paddock/paddock/client"
)

const counterBytes = 8

// Counter is a shared int64 that starts at 0, stored as Curator's DistributedAtomicLong is.
type Counter struct{ place place }

// NewCounter returns the counter at path.
func NewCounter(c *client.Client, path string, options ...Option) *Counter {
	return &Counter{newPlace(c, path, options)}
}

// Get returns the value, with every Add that has finished.
func (c *Counter) Get(ctx context.Context) (int64, error) {
	p := &c.place
	if err := p.sync(ctx); err != nil {
		return 0, p.failed(ctx, "counter", err)
	}
	value, _, err := c.load(ctx)
	return value, p.failed(ctx, "counter", ignore(err, client.ErrNoNode))
}

// Add adds delta and returns the sum. It never adds twice. An error that is
// [client.ErrOutcomeUnknown] may have added once; any other has not.
func (c *Counter) Add(ctx context.Context, delta int64) (int64, error) {
	p := &c.place
	sum, err := c.tryAdd(ctx, delta)
	if !errors.Is(err, client.ErrBadVersion) {
		return sum, p.failed(ctx, "counter", err)
	}
	// Adders that collide take turns under a lock, or n of them would make n² attempts.
	turn := p.newTicket(child(p.path, "adders"), lockMarker)
	defer turn.abandon()
	if err := turn.takeTurn(ctx, p.owner); err != nil {
		return 0, p.failed(ctx, "counter", notApplied(ctx, err))
	}
	for errors.Is(err, client.ErrBadVersion) {
		sum, err = c.tryAdd(ctx, delta)
	}
	return sum, p.failed(ctx, "counter", err)
}

func (c *Counter) tryAdd(ctx context.Context, delta int64) (int64, error) {
	p := &c.place
	value, version, err := c.load(ctx)
	if errors.Is(err, client.ErrNoNode) {
		err = p.ensure(ctx, path.Dir(p.path))
		if err == nil {
			err = p.createOnce(ctx, p.path)
		}
		if err == nil {
			value, version, err = c.load(ctx)
		}
	}
	if err != nil {
		return 0, notApplied(ctx, err)
	}
	sum := value + delta
	if (sum > value) != (delta > 0) {
		return 0, fmt.Errorf("%w: %d and %d overflow an int64", client.ErrLimitReached, value, delta)
	}
	data := binary.BigEndian.AppendUint64(nil, uint64(sum))
	if _, err := p.client.Set(ctx, p.path, data, version, client.WithoutStat()); err != nil {
		return 0, err
	}
	return sum, nil
}

func (c *Counter) load(ctx context.Context) (value int64, version int32, err error) {
	node, err := c.place.get(ctx, c.place.path)
	if err != nil || len(node.Data) == 0 {
		return 0, node.Stat.Version, err
	}
	if len(node.Data) != counterBytes {
		return 0, 0, fmt.Errorf("%w: the node has %d bytes, and a counter has %d",
			client.ErrBadArguments, len(node.Data), counterBytes)
	}
	return int64(binary.BigEndian.Uint64(node.Data)), node.Stat.Version, nil
}
