package client_test

import (
	"fmt"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

func nextEvent(t *testing.T, w *client.Watcher) string {
	t.Helper()
	event, err := w.Next(testContext(t))
	check(t, err)
	return event.Type.String() + " " + event.Path
}

func TestWatchesAreRestored(t *testing.T) {
	for _, protocol := range []wire.Protocol{wire.Native, wire.ZooKeeper} {
		ctx, f := testContext(t), newFake(t, protocol)
		c, p := f.connect()
		_, data := c.GetWAsync(ctx, "/data")
		_, absent := c.ExistsWAsync(ctx, "/absent")
		_, failed := c.GetWAsync(ctx, "/missing")
		_, fired := c.ChildrenWAsync(ctx, "/fired")
		_, tree := c.WatchTreeAsync(ctx, "/tree")
		p.serve(wire.OpGetData, wire.Reply{})
		p.serve(wire.OpExists, wire.Reply{Err: wire.ErrNoNode})
		p.serve(wire.OpGetData, wire.Reply{Err: wire.ErrNoNode})
		p.serve(wire.OpGetChildren, wire.Reply{})
		p.serve(wire.OpAddWatch, wire.Reply{Zxid: 10})
		p.notify(wire.NodeDeleted, "/fired", 11)
		equal(t, nextEvent(t, fired), "deleted /fired")
		wantError(t, errOf(fired.Next(ctx)), client.ErrWatchFired)
		wantError(t, errOf(failed.Next(ctx)), client.ErrNoNode)
		p.Close()

		p = f.accept()
		equal(t, p.hello.LastZxid, 11)
		restore := p.expect(wire.OpSetWatches)
		equal(t, restore.Zxid, 10) // transaction 11 may have had more notifications
		kinds := map[string]wire.WatchKind{}
		for _, w := range restore.Watches {
			kinds[string(w.Path)] = w.Kind
		}
		equal(t, kinds, map[string]wire.WatchKind{"/data": wire.WatchData, "/absent": wire.WatchExists, "/tree": wire.WatchRecursive})
		p.notify(wire.NodeDataChanged, "/data", -1)
		p.answer(restore, wire.Reply{Zxid: 20})
		p.notify(wire.NodeCreated, "/absent", 21)
		p.notify(wire.NodeCreated, "/treetop", 22)
		p.notify(wire.NodeChildrenChanged, "/tree", 23)
		p.notify(wire.NodeCreated, "/tree/a/b", 23)
		equal(t, nextEvent(t, data), "changed /data")
		equal(t, nextEvent(t, absent), "created /absent")
		equal(t, nextEvent(t, tree), "reconnected /tree")
		equal(t, nextEvent(t, tree), "created /tree/a/b")
	}
}

func TestManyWatchesAreRestoredInBatches(t *testing.T) {
	ctx, f := testContext(t), newFake(t, wire.Native)
	f.welcome.MaxRequestBytes = 1000
	c, p := f.connect()
	const total = 300
	for i := range total {
		c.WatchAsync(ctx, fmt.Sprint("/watched/", i))
		p.serve(wire.OpAddWatch, wire.Reply{Zxid: 5})
	}
	p.settle(c)
	p.Close()
	p = f.accept()
	p.codec.MaxRequestBytes = 1000
	restored := map[string]bool{}
	for len(restored) < total {
		batch := p.serve(wire.OpSetWatches, wire.Reply{Zxid: 99})
		equal(t, batch.Zxid, 5)
		for _, w := range batch.Watches {
			restored[string(w.Path)] = true
		}
	}
	p.settle(c)
}

func TestSlowWatcherIsToldAndEnded(t *testing.T) {
	ctx := testContext(t)
	c, p := newFake(t, wire.Native).connect(client.WithWatchBuffer(2))
	_, w := c.WatchAsync(ctx, "/a")
	p.serve(wire.OpAddWatch, wire.Reply{})
	for range 3 {
		p.notify(wire.NodeDataChanged, "/a", 1)
	}
	p.serve(wire.OpRemoveWatches, wire.Reply{})
	equal(t, nextEvent(t, w), "changed /a")
	equal(t, nextEvent(t, w), "changed /a")
	wantError(t, errOf(w.Next(ctx)), client.ErrSlowConsumer)
}

func TestClosingAWatcherSparesOneInFlight(t *testing.T) {
	ctx := testContext(t)
	c, p := newFake(t, wire.Native).connect()
	read, first := c.GetWAsync(ctx, "/a")
	p.serve(wire.OpGetData, wire.Reply{})
	check(t, read.Err(ctx))
	_, second := c.GetWAsync(ctx, "/a")
	first.Close()
	p.notify(wire.NodeDataChanged, "/a", 1) // from before the second read
	p.serve(wire.OpGetData, wire.Reply{})
	p.settle(c)
	equal(t, len(second.Events()), 0)
	second.Close()
	p.expect(wire.OpRemoveWatches)
}
