package pipeline

import (
	"testing"
	"time"

	"github.com/paddock/paddock/wire"
)

func TestScatteredDeletesEndARefusalAtTheMemoryLimit(t *testing.T) {
	g := newRig(t, func(o *Options) { o.MemoryLimit = 8 << 20 })
	c := g.native()
	const nodes = 2200
	for i := range nodes {
		c.do(create(nodeName(i), wire.Persistent), set(nodeName(i), make([]byte, 4000)))
	}
	g.pass(g.Beat())
	c.expect(wire.ErrNoSpace, create("/more", wire.Persistent))

	full := g.Status().TreeBytes
	for i := 0; i < nodes; i += 4 {
		c.do(remove(nodeName(i)))
	}
	if now := g.Status().TreeBytes; now < full*9/10 {
		t.Errorf("the tree counts %d bytes of %d, with no page yet empty", now, full)
	}
	digest := g.Status().Digest
	g.pass(2 * time.Second)
	g.state.CheckInvariants()
	if now := g.Status(); now.TreeBytes > full*85/100 || now.Digest != digest {
		t.Errorf("%d bytes with digest %x have become %d with %x", full, digest, now.TreeBytes, now.Digest)
	}
	c.expect(wire.OK, create("/more", wire.Persistent))
}
