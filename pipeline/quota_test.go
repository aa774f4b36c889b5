package pipeline

import (
	"testing"

	"github.com/paddock/paddock/wire"
)

func TestHardQuotaCountsWritesInFlight(t *testing.T) {
	g := newRig(t, func(o *Options) { o.EnforceQuota = true })
	c := g.native()
	limits := create("/zookeeper/quota/q/zookeeper_limits", wire.Persistent)
	limits.Data = []byte("countHardLimit=5;byteHardLimit=100")
	for _, req := range []wire.Request{create("/q", wire.Persistent), create("/zookeeper/quota/q", wire.Persistent), limits} {
		c.expect(wire.OK, req)
	}
	granted := func(requests ...wire.Request) (count int) {
		c.send(requests...)
		for _, reply := range c.replies() {
			if reply.Err == wire.OK {
				count++
			}
		}
		return count
	}
	another := create("/q/n", wire.PersistentSequential)
	tooMany := wire.Request{Op: wire.OpMulti, Ops: times(5, another)}
	if n := granted(append([]wire.Request{tooMany}, times(2000, another)...)...); n != 4 {
		t.Errorf("%d writes succeeded, where 4 creates fit beside /q", n)
	}

	remove := wire.Request{Op: wire.OpDelete, Path: []byte("/q/n0000000000"), Version: wire.AnyVersion}
	if n := granted(remove, another, another); n != 2 {
		t.Errorf("%d writes succeeded, where a delete makes room for one create", n)
	}

	const first, second = "/q/n0000000001", "/q/n0000000002"
	large := make([]byte, 60)
	stale := set(first, large)
	stale.Version = 7
	c.send(stale, set(second, large), set(first, large), set(second, nil), set(first, large))
	replies := c.replies()
	for i, want := range []wire.Code{wire.ErrBadVersion, wire.OK, wire.ErrQuotaExceeded, wire.OK, wire.OK} {
		if replies[i].Err != want {
			t.Errorf("write %d got %v, want %v", i, replies[i].Err, want)
		}
	}
}
