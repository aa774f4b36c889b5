package dump

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

const (
	scratchName = ".paddock-counter"
	// stepBytes bounds a multi that creates and deletes the scratch node.
	stepBytes = 64 << 10
)

// counter is the number that a node's next sequential child must at least get.
type counter struct {
	path string
	next int32
}

// HasFullMulti reports whether a multi may set an ACL and raise a counter. It asks with one that always fails.
func HasFullMulti(ctx context.Context, c *client.Client) bool {
	_, err := c.Multi(ctx, client.RaiseCounterOp("/", -1))
	// These come from ZooKeeper, from an ensemble in the middle of an upgrade, and from the first release.
	return !errors.Is(err, client.ErrNotSupported) && !errors.Is(err, wire.ErrUnimplemented) &&
		!errors.Is(err, wire.ErrMarshalling)
}

// raiseCounters comes last, since creating the children raises a counter too.
func (l *loader) raiseCounters(ctx context.Context) error {
	for batch := range slices.Chunk(l.counters, batchNodes) {
		reads := make([]*client.Future[*client.Stat], len(batch))
		for i, c := range batch {
			reads[i] = l.ExistsAsync(ctx, c.path)
		}
		gaps := make([]int, len(batch))
		raises := make([]waiter, len(batch))
		for i, c := range batch {
			stat, err := reads[i].Wait(ctx)
			if err != nil {
				return err
			}
			l.Answered()
			if stat != nil && counterOf(stat) < c.next {
				gaps[i] = int(c.next - counterOf(stat))
			}
			if gaps[i] > 0 && l.hasFullMulti {
				raises[i] = l.MultiAsync(ctx, client.RaiseCounterOp(c.path, c.next))
			}
		}
		for i, c := range batch {
			if err := l.finishRaise(ctx, c.path, gaps[i], raises[i]); err != nil {
				return fmt.Errorf("raising the sequence counter of %q: %w", c.path, err)
			}
		}
	}
	return nil
}

func (l *loader) finishRaise(ctx context.Context, parent string, gap int, raise waiter) error {
	if raise != nil {
		return l.await(ctx, []waiter{raise})
	}
	if gap > max(l.CounterSteps, 0) {
		l.LowCounters = append(l.LowCounters, parent)
		return nil
	}
	l.CounterSteps -= gap
	return l.stepCounter(ctx, parent, gap)
}

// stepCounter creates and deletes a child within multis, so that no listing shows it.
func (l *loader) stepCounter(ctx context.Context, parent string, steps int) error {
	scratch := path.Join(parent, scratchName)
	pair := []client.Op{client.CreateOp(scratch, nil, client.WithoutStat()), client.DeleteOp(scratch, client.AnyVersion)}
	perMulti := max(1, stepBytes/(2*len(l.ServerPath(scratch))+requestOverhead))
	for ; steps > 0; steps -= perMulti {
		if _, err := l.Multi(ctx, slices.Repeat(pair, min(steps, perMulti))...); err != nil {
			return err
		}
		l.Answered()
	}
	return nil
}
