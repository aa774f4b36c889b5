package pipeline

import (
	"fmt"
	"testing"

	"github.com/paddock/paddock/wire"
)

func TestLargeACLsAreRefusedAtTheMemoryLimit(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	g.opts.MemoryLimit = 1
	g.pass(g.Beat())
	c.expect(wire.ErrNoSpace, restrict("/", 0, 60_000))
	c.expect(wire.OK, restrict("/", 0, 30))
}

func TestWatchesCountTowardsTheMemoryLimitAndGiveWayFirst(t *testing.T) {
	g := newRig(t, func(o *Options) {
		o.MemoryLimit = 1 << 20
		o.MaxWatches = 100_000
	})
	hog := g.native()
	watch := func(i int) wire.Request { return addWatch(fmt.Sprint("/w", i), wire.WatchPersistent) }
	for i := range 10_000 {
		hog.send(watch(i))
		hog.replies()
	}
	hog.expect(wire.ErrNoSpace, watch(10_000))
	hog.expect(wire.OK, watch(0))
	g.pass(g.Beat())
	c := g.native()
	c.expect(wire.OK, watch(0))
	c.expect(wire.OK, set("/", make([]byte, 200_000)))
	g.pass(g.Beat())
	c.expect(wire.ErrNoSpace, create("/more", wire.Persistent))
	hog.disconnect()
	g.pass(2 * g.Beat())
	c.expect(wire.OK, create("/more", wire.Persistent))
}
