package slab

import (
	"encoding/binary"
	"math/bits"

	"github.com/paddock/paddock/internal/invariants"
)

const (
	// Sizes rise by 8 bytes up to finestBytes, then by eighths.
	finestBytes = 256
	classCount  = finestBytes/8 + 8*13
	// A longer string than maxPooledBytes is a heap object of its own.
	maxPooledBytes = 2 << 20
	// An arena's first heapArenaBytes of short strings are on the heap.
	heapArenaBytes = 512 << 10

	noSlot = ^uint32(0)
)

// Handle names a string in an Arena.
type Handle struct{ span, offset uint32 }

// span is a run of slots of one size. The free ones form a list, linked through
// their first bytes.
type span struct {
	page
	slotBytes  uint32
	used       uint32 // slots
	free       uint32 // offset of the first free slot
	fresh      uint32 // offset of the first slot never used
	prev, next uint32 // spans of this class that have room
	class      uint8
	draining   bool // its strings are being moved out, and it takes no new ones
}

func (s *span) full() bool { return s.free == noSlot && int(s.fresh+s.slotBytes) > len(s.memory) }

func (s *span) usedBytes() int { return int(s.used * s.slotBytes) }

// Arena allocates byte strings, aligned to 8 bytes. Only [Arena.Move] moves one.
type Arena struct {
	spans       []span             // 0 is none
	freeSpans   []uint32           // unused indexes in spans
	withRoom    [classCount]uint32 // for each class, the first span that has room
	short, long pagePool
	heapBytes   int
	usedBytes   int64
	idleBytes   int64
	freedBytes  int64
	draining    int // spans
	filling     bool
	mapped      mappings
}

// BeginFill says that the arena will grow quickly, so that a goroutine can
// prepare its memory.
func (a *Arena) BeginFill() { a.filling = true }

// EndFill undoes BeginFill, and gives the system back the pages that were prepared but not used.
func (a *Arena) EndFill() {
	if a.filling {
		a.filling = false
		a.mapped.faulting.Wait()
		for _, p := range a.short.cold {
			discard(p.memory)
		}
	}
}

func classOf(n int) (class, slotBytes int) {
	if n <= finestBytes {
		class = max(n-1, 0) / 8
		return class, (class + 1) * 8
	}
	shift := bits.Len(uint(n-1)) - 4
	eighths := (n - 1) >> shift // 8 to 15
	return finestBytes/8 + (shift-5)*8 + eighths - 8, (eighths + 1) << shift
}

// SameSlot reports whether strings of m and n bytes take slots of one size, so
// that one may replace the other in place.
func SameSlot(m, n int) bool {
	a, _ := classOf(m)
	b, _ := classOf(n)
	return a == b
}

// Bytes returns the first n bytes of a string.
func (a *Arena) Bytes(h Handle, n int) []byte {
	end := int(h.offset) + n
	return a.spans[h.span].memory[h.offset:end:end]
}

// UsedBytes returns the size of the slots in use.
func (a *Arena) UsedBytes() int64 { return a.usedBytes }

// IdleBytes returns the memory that mapped pages in use hold beside their strings.
func (a *Arena) IdleBytes() int64 { return a.idleBytes }

// FreedBytes returns the sum of all that has ever become idle, other than through Move.
func (a *Arena) FreedBytes() int64 { return a.freedBytes }

// Alloc returns room for n bytes, with arbitrary contents.
func (a *Arena) Alloc(n int) Handle {
	class, slotBytes := classOf(n)
	a.usedBytes += int64(slotBytes)
	if slotBytes > maxPooledBytes {
		own := page{memory: make([]byte, slotBytes)}
		return Handle{span: a.addSpan(span{page: own, slotBytes: uint32(slotBytes)})}
	}
	if a.withRoom[class] == 0 {
		a.openSpan(class, slotBytes)
	}
	h := Handle{span: a.withRoom[class]}
	s := &a.spans[h.span]
	if s.free != noSlot {
		h.offset = s.free
		s.free = binary.LittleEndian.Uint32(s.memory[s.free:])
	} else {
		h.offset = s.fresh
		s.fresh += s.slotBytes
	}
	s.used++
	if s.isMapped() {
		a.idleBytes += int64(s.touch(s.fresh) - slotBytes)
	}
	if s.full() {
		a.unlink(h.span)
	}
	return h
}

func (a *Arena) openSpan(class, slotBytes int) {
	p := a.newPage(slotBytes)
	a.idleBytes += int64(p.touched)
	a.freedBytes += int64(p.touched)
	a.link(a.addSpan(span{page: p, slotBytes: uint32(slotBytes), free: noSlot, class: uint8(class)}))
}

// Free gives up a string.
func (a *Arena) Free(h Handle) {
	s := &a.spans[h.span]
	if invariants.Enabled {
		invariants.Poison(a.Bytes(h, int(s.slotBytes)))
	}
	a.usedBytes -= int64(s.slotBytes)
	a.freedBytes += int64(s.slotBytes)
	if s.slotBytes > maxPooledBytes {
		a.dropSpan(h.span)
		return
	}
	if s.full() {
		a.link(h.span)
	}
	binary.LittleEndian.PutUint32(s.memory[h.offset:], s.free)
	s.free = h.offset
	s.used--
	if !s.isMapped() {
		return
	}
	a.idleBytes += int64(s.slotBytes)
	if s.used == 0 {
		a.releaseSpan(h.span)
	}
}

func (a *Arena) releaseSpan(i uint32) {
	s := &a.spans[i]
	if s.draining {
		a.draining--
	} else {
		a.unlink(i)
	}
	a.idleBytes -= int64(s.touched)
	a.releasePage(s.page)
	a.dropSpan(i)
}

// Close empties the arena and frees its memory.
func (a *Arena) Close() {
	a.mapped.close()
	*a = Arena{}
}

func (a *Arena) addSpan(s span) uint32 {
	if n := len(a.freeSpans); n > 0 {
		i := a.freeSpans[n-1]
		a.freeSpans = a.freeSpans[:n-1]
		a.spans[i] = s
		return i
	}
	if a.spans == nil {
		a.spans = make([]span, 1, 8)
	}
	a.spans = append(a.spans, s)
	return uint32(len(a.spans) - 1)
}

func (a *Arena) dropSpan(i uint32) {
	a.spans[i] = span{}
	a.freeSpans = append(a.freeSpans, i)
}

func (a *Arena) link(i uint32) {
	s := &a.spans[i]
	s.prev, s.next = 0, a.withRoom[s.class]
	a.spans[s.next].prev = i
	a.withRoom[s.class] = i
}

func (a *Arena) unlink(i uint32) {
	s := &a.spans[i]
	a.spans[s.next].prev = s.prev
	if s.prev == 0 {
		a.withRoom[s.class] = s.next
	} else {
		a.spans[s.prev].next = s.next
	}
}
