package pipeline

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/wire"
)

func TestPausesAreCountedAndEndWhenThereIsRoom(t *testing.T) {
	g := newRig(t, nil)
	c := g.native()
	expectPauses := func(want int64, when string) {
		t.Helper()
		g.pass(3 * g.Beat()) // one pause counts once, however long it lasts
		if got := g.Status().Pauses; got != want {
			t.Errorf("%s: %d pauses, want %d", when, got, want)
		}
	}
	c.do(set("/", nil), get("/"))
	expectPauses(0, "with a prompt client")

	c.stopReading()
	c.send(get("/"))
	expectPauses(1, "with a full socket")
	c.do(ping)

	g.blocked[LogWriter] = true
	c.send(times(6000, set("/", make([]byte, 1000)))...)
	expectPauses(2, "with a full queue")
	if c.socket.in.Len() == 0 {
		t.Error("the server has read on")
	}
	g.blocked[LogWriter] = false
	c.do(ping)
}

// Each case leaves work that cannot go on until a client, the disk or the clock moves.
func TestNobodySpinsWhileWaiting(t *testing.T) {
	large := set("/", make([]byte, 200_000))
	for name, wait := range map[string]func(g *rig, a, b *caller){
		"for nothing": func(_ *rig, a, _ *caller) {
			a.do(addWatch("/", wire.WatchRecursive), streamFrom(0), large)
		},
		"for the rest of a request": func(_ *rig, a, _ *caller) { a.write(a.encode(large)[:100_000]) },
		"for the disk": func(g *rig, a, b *caller) {
			g.blocked[LogWriter] = true
			a.send(times(20, large)...)
			b.send(set("/", nil), on(wire.OpSync, "/"), get("/"), closeSession)
		},
		"for a client to read its replies": func(_ *rig, a, _ *caller) {
			a.do(large)
			a.stopReading()
			a.send(times(50_000, get("/"))...)
		},
		"for a client to read its stream": func(_ *rig, a, b *caller) {
			a.do(streamFrom(-1))
			a.stopReading()
			b.do(times(5, large)...)
		},
		"for a client to read its notifications": func(_ *rig, a, b *caller) {
			path := "/" + strings.Repeat("x", 10_000)
			a.do(create(path, wire.Persistent), addWatch(path, wire.WatchPersistent))
			a.stopReading()
			b.send(times(300, set(path, nil))...)
		},
		"for the budget of replies": func(g *rig, a, _ *caller) {
			a.do(large)
			for _, c := range g.natives(8) {
				c.stopReading()
				c.send(get("/"))
			}
		},
		"for the budget of requests": func(g *rig, _, _ *caller) {
			for _, c := range g.natives(8) {
				c.write(c.encode(large)[:100_000])
			}
		},
		"for the audit log": func(g *rig, a, _ *caller) {
			g.blocked[Auditor] = true
			a.send(times(20, large)...)
		},
		"for history": func(g *rig, a, _ *caller) {
			g.blocked[LogReader] = true
			a.do(streamFrom(0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, func(o *Options) {
				o.Lanes = 2
				o.BufferBytes = 512 << 10
				o.UncommittedBytes = 512 << 10
				o.Audit = slog.New(slog.DiscardHandler)
			})
			wait(g, g.native(), g.native())
			g.pass(2 * g.Beat())
			g.checkNobodyWasClosed()

			g.stepWorker(Core)
			g.stepLane(0)
			g.stepLane(1)
			if g.woken[Core] || slices.Contains(g.wokenLanes, true) {
				t.Errorf("a needless step asks for more: the Core %v, lanes %v", g.woken[Core], g.wokenLanes)
			}
		})
	}
}
