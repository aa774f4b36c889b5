package slab

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPoolHandsOutTheLowestFreeIndex(t *testing.T) {
	var p Pool[uint64]
	defer p.Close()
	const count = 70 * BlockItems // more blocks than one word of withRoom has bits
	for range count {
		p.Alloc()
	}
	freed := rand.New(rand.NewPCG(1, 2)).Perm(count)[:count/50]
	for _, i := range freed {
		p.Free(uint32(i))
	}
	slices.Sort(freed)
	for _, want := range append(freed, count, count+1) {
		if got := p.Alloc(); int(got) != want {
			t.Fatalf("got index %d, want %d", got, want)
		}
	}
}

func TestPoolTrimsOnlyEmptyBlocksAndUsesThemAgain(t *testing.T) {
	var p Pool[uint64]
	defer p.Close()
	const blocks, count, kept = 41, 40*BlockItems + 7, 20*BlockItems + 1
	for range count {
		*p.At(p.Alloc()) = 1
	}
	for i := range uint32(count) {
		if i != kept {
			p.Free(i)
		}
	}
	for block := range uint32(blocks + 1) {
		p.Trim(block)
	}
	if *p.At(kept) != 1 || p.IdleBytes() != (BlockItems-1)*8 {
		t.Errorf("the item is %d, and %d bytes are idle", *p.At(kept), p.IdleBytes())
	}
	for range count {
		p.Alloc()
	}
	if p.IdleBytes() != 0 || p.items.regions[0].holes != 0 {
		t.Errorf("a full pool has %d idle bytes and %d holes", p.IdleBytes(), p.items.regions[0].holes)
	}
}
