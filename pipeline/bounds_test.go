package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/wire"
)

func TestBusyClientsGiveBackTheRoomOfAnEarlierBurst(t *testing.T) {
	g := newRig(t, func(o *Options) { o.BufferBytes = 4 << 20 })
	big := make([]byte, 1_000_000)
	var busy []*caller
	for range 3 {
		c := g.native()
		c.send(set("/", big), set("/", big))
		c.replies()
		busy = append(busy, c)
		for _, c := range busy {
			c.expect(wire.OK, wire.Request{Op: wire.OpPing})
		}
		g.pass(g.Beat())
	}
	g.native().expect(wire.OK, get("/"))
}

func TestCostlyReadsWithSmallRepliesTakeTurns(t *testing.T) {
	c := newRig(t, nil).native()
	c.send(slices.Repeat([]wire.Request{create("/e", wire.EphemeralSequential)}, 4000)...)
	c.replies()
	c.send(slices.Repeat([]wire.Request{{Op: wire.OpGetEphemerals, Path: []byte("/none")}}, 30)...)
	if answered := c.conn.stats.sent; answered != 3 {
		t.Errorf("%d were answered under one hold of the lock", answered)
	}
	if replies := c.replies(); len(replies) != 30 {
		t.Errorf("%d were answered in the end", len(replies))
	}
}

func TestReadsOfAValueThatAMultiGrowsAreSlowedNotClosed(t *testing.T) {
	c := newRig(t, nil).native()
	grow := wire.Request{Op: wire.OpMulti, Ops: []wire.Request{set("/", make([]byte, 1_000_000))}}
	c.send(slices.Concat([]wire.Request{grow}, slices.Repeat([]wire.Request{get("/")}, 140), []wire.Request{set("/", nil)})...)
	c.g.settle()
	if buffered := c.g.Status().BufferedBytes; c.conn.Aborted() || buffered > 8<<20 {
		t.Errorf("aborted: %v, with %d bytes buffered", c.conn.Aborted(), buffered)
	}
}

func TestLongWatchedPathsAreBoundedPerServer(t *testing.T) {
	g := newRig(t, nil)
	watch := func(path string) wire.Request {
		return wire.Request{Op: wire.OpAddWatch, Path: []byte(path), WatchKind: wire.WatchPersistent}
	}
	for i, want := range []wire.Code{wire.OK, wire.OK, wire.ErrLimitReached} {
		g.native().expect(want, watch(fmt.Sprint("/", i, strings.Repeat("x", 100_000))))
	}
	g.native().expect(wire.OK, watch("/short"))
}
