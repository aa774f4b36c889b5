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
		o.Store.Folders, o.Store.NoSync = store.Folders{FS: vfs.OS{}, DataDir: dir, LogDir: dir}, true
	})
	c, value := g.connect(wire.Hello{Protocol: protocol}), make([]byte, 100)
	c.conn.exactlyOnce = false // the same bytes are sent again and again
	key := func(i int) string { return fmt.Sprintf("/load/%d", i) }
	c.send(create("/load", wire.Persistent))
	for i := range loadKeys {
		c.send(create(key(i), wire.Persistent), set(key(i), value))
	}
	c.read()
	rng, windows, next := rand.New(rand.NewPCG(1, 2)), make([][]byte, 100), 0
	for i := range windows {
		requests := make([]wire.Request, loadWindow)
		for j := range requests {
			if requests[j] = set(key(rng.IntN(loadKeys)), value); rng.Float64() < readShare {
				requests[j].Op = wire.OpGetData
			}
		}
		windows[i] = c.encode(requests...)
	}
	return func() {
		c.conn.Receive(windows[next%len(windows)])
		if next++; readShare < 1 {
			g.settle()
		}
		out, _ := c.conn.Output()
		c.conn.Sent(out)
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
