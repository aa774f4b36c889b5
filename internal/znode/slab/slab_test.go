package slab

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestClassesFitAndWasteLittle(t *testing.T) {
	lastClass, lastSlot := 0, 8
	for n := 0; n <= maxPooledBytes; n++ {
		class, slot := classOf(n)
		if slot < n || slot%8 != 0 || slot > n+max(8, n/8) || class >= classCount || (class == lastClass) != (slot == lastSlot) {
			t.Fatalf("%d bytes get class %d of %d bytes", n, class, slot)
		}
		lastClass, lastSlot = class, slot
	}
}

func TestStringsKeepTheirContents(t *testing.T) {
	type held struct {
		handle Handle
		size   int
		fill   byte
	}
	var a Arena
	defer a.Close()
	rng := rand.New(rand.NewPCG(1, 2))
	var live []held
	release := func() {
		i := rng.IntN(len(live))
		h := live[i]
		if bytes.Count(a.Bytes(h.handle, h.size), []byte{h.fill}) != h.size {
			t.Fatalf("a string of %d bytes was overwritten", h.size)
		}
		a.Free(h.handle)
		live[i], live = live[len(live)-1], live[:len(live)-1]
	}
	for range 3 {
		for i := range 20000 {
			h := held{size: rng.IntN(1 << rng.IntN(16)), fill: byte(i)}
			if i%1000 == 0 {
				h.size = rng.IntN(2 * maxPooledBytes)
			}
			h.handle = a.Alloc(h.size)
			copy(a.Bytes(h.handle, h.size), bytes.Repeat([]byte{h.fill}, h.size))
			live = append(live, h)
			if rng.IntN(3) == 0 {
				release()
			}
		}
		for len(live) > 0 {
			release()
		}
	}
	if a.UsedBytes() != 0 {
		t.Errorf("an empty arena uses %d bytes", a.UsedBytes())
	}
}

func TestFreedPagesServeOtherSizes(t *testing.T) {
	var a Arena
	defer a.Close()
	for size := 100; size < 4000; size += 300 {
		handles := make([]Handle, 24<<20/size)
		for i := range handles {
			handles[i] = a.Alloc(size)
		}
		for _, h := range handles {
			a.Free(h)
		}
	}
	if len(a.mapped.all) != 2 {
		t.Errorf("24 MiB at a time took %d mappings of 16 MiB", len(a.mapped.all))
	}
}

func TestArrayKeepsItemsAsItGrows(t *testing.T) {
	var a Array[uint32]
	defer a.Close()
	for i := range uint32(2*chunkItems + 5) {
		if got := a.Grow(); got != i || *a.At(i) != 0 {
			t.Fatalf("item %d came as index %d, holding %d", i, got, *a.At(got))
		}
		*a.At(i) = ^i
	}
	for i := range a.Len() {
		if *a.At(i) != ^i {
			t.Fatalf("item %d changed", i)
		}
	}
}

func TestArrayStopsAtItsLastIndex(t *testing.T) {
	a := Array[byte]{len: 1<<31 - 1, cap: 1 << 31}
	defer a.Close()
	if last := a.Grow(); last != 1<<31-1 {
		t.Fatalf("the last index is %d", last)
	}
	defer func() {
		if got := recover(); got != "slab: more than 2^31 items" {
			t.Errorf("recovered %v", got)
		}
	}()
	a.Grow()
}
