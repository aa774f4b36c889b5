package pipeline

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/wire"
)

const (
	loadKeys   = 10_000
	loadWindow = 128
)

// newLoad returns a function that puts one window of requests through a replica, with no socket and no fsync.
func newLoad(t testing.TB, protocol wire.Protocol, readShare float64) func() {
	g := newRig(t, func(o *Options) {
		dir := t.TempDir()
		o.Store.Folders = store.Folders{FS: vfs.OS{}, DataDir: dir, LogDir: dir}
		o.Store.NoSync = true
	})
	c := g.dial(wire.Hello{Protocol: protocol}) // not exactly once: the same bytes are sent again and again
	value := make([]byte, 100)
	key := func(i int) string { return fmt.Sprintf("/load/%d", i) }
	c.send(create("/load", wire.Persistent))
	for i := range loadKeys {
		c.send(create(key(i), wire.Persistent), set(key(i), value))
	}
	c.read()
	rng := rand.New(rand.NewPCG(1, 2))
	windows := make([][]byte, 100)
	for i := range windows {
		requests := make([]wire.Request, loadWindow)
		for j := range requests {
			requests[j] = set(key(rng.IntN(loadKeys)), value)
			if rng.Float64() < readShare {
				requests[j].Op = wire.OpGetData
			}
		}
		windows[i] = c.encode(requests...)
	}
	next := 0
	return func() {
		c.write(windows[next%len(windows)])
		next++
		g.settle()
		if !c.hasOutput() || c.ended() {
			t.Fatal("the window was not answered")
		}
		c.socket.out.Reset()
	}
}

func BenchmarkPipeline(b *testing.B) {
	for _, protocol := range []wire.Protocol{wire.ZooKeeper, wire.Native} {
		for _, reads := range []float64{1, 0.9, 0} {
			b.Run(fmt.Sprintf("%v/reads=%v", protocol, reads), func(b *testing.B) {
				window := newLoad(b, protocol, reads)
				b.ReportAllocs()
				for b.Loop() {
					window()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*loadWindow), "ns/request")
			})
		}
	}
}
