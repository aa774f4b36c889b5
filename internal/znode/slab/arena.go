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

	maxShortBytes  = 16 << 10
	shortPageBytes = 256 << 10
	longPageBytes  = 16 << 20
	mappingBytes   = 16 << 20
	// Up to warmBytes of empty pages in each pool keep their memory.
	warmBytes = 16 << 20

	noSlot = ^uint32(0)
)

// Handle names a string in an Arena.
type Handle struct{ span, offset uint32 }

// span is a run of slots of one size. The free ones form a list, linked through
// their first bytes.
type span struct {
	memory     []byte
	slotBytes  uint32
	used       uint32 // slots
	free       uint32 // offset of the first free slot
	fresh      uint32 // offset of the first slot never used
	prev, next uint32 // spans of this class that have room
	class      uint8
	mapped     bool
}

func (s *span) full() bool { return s.free == noSlot && int(s.fresh+s.slotBytes) > len(s.memory) }

// pagePool holds the empty pages of one size, which any class may take.
type pagePool struct{ warm, cold [][]byte }

// Arena allocates byte strings, aligned to 8 bytes, that never move.
type Arena struct {
	spans       []span // 0 is none
	idleSpans   []uint32
	withRoom    [classCount]uint32
	short, long pagePool
	heapBytes   int
	usedBytes   int64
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
		for _, page := range a.short.cold {
			discard(page)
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

// Alloc returns room for n bytes, with arbitrary contents.
func (a *Arena) Alloc(n int) Handle {
	class, slotBytes := classOf(n)
	a.usedBytes += int64(slotBytes)
	if slotBytes > maxPooledBytes {
		return Handle{span: a.addSpan(span{memory: make([]byte, slotBytes), slotBytes: uint32(slotBytes)})}
	}
	if a.withRoom[class] == 0 {
		memory, mapped := a.newPage(slotBytes)
		empty := span{memory: memory, slotBytes: uint32(slotBytes), free: noSlot, class: uint8(class), mapped: mapped}
		a.link(a.addSpan(empty))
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
	if s.full() {
		a.unlink(h.span)
	}
	return h
}

// Free gives up a string.
func (a *Arena) Free(h Handle) {
	s := &a.spans[h.span]
	if invariants.Enabled {
		invariants.Poison(a.Bytes(h, int(s.slotBytes)))
	}
	a.usedBytes -= int64(s.slotBytes)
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
	if s.used == 0 && s.mapped {
		a.unlink(h.span)
		a.releasePage(s)
		a.dropSpan(h.span)
	}
}

// Close empties the arena and frees its memory.
func (a *Arena) Close() {
	a.mapped.close()
	*a = Arena{}
}

func (a *Arena) addSpan(s span) uint32 {
	if n := len(a.idleSpans); n > 0 {
		i := a.idleSpans[n-1]
		a.idleSpans = a.idleSpans[:n-1]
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
	a.idleSpans = append(a.idleSpans, i)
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

func (a *Arena) poolFor(slotBytes int) (pool *pagePool, pageBytes int) {
	if slotBytes <= maxShortBytes {
		return &a.short, shortPageBytes
	}
	return &a.long, longPageBytes
}

func (a *Arena) newPage(slotBytes int) (memory []byte, mapped bool) {
	if slotBytes <= maxShortBytes && a.heapBytes < heapArenaBytes {
		memory = make([]byte, slotBytes*max(1, (128+a.heapBytes/8)/slotBytes))
		a.heapBytes += len(memory)
		return memory, false
	}
	pool, pageBytes := a.poolFor(slotBytes)
	pages := &pool.warm
	if len(*pages) == 0 {
		pages = &pool.cold
	}
	if len(*pages) == 0 {
		fresh := a.mapped.add(mappingBytes)
		if pool == &a.short && len(a.mapped.all) > 1 {
			preferHugePages(fresh)
		}
		if pool == &a.short && a.filling {
			a.mapped.prefault(fresh)
		}
		for end := len(fresh); end > 0; end -= pageBytes {
			*pages = append(*pages, fresh[end-pageBytes:end])
		}
	}
	last := len(*pages) - 1
	memory, *pages = (*pages)[last], (*pages)[:last]
	return memory, true
}

func (a *Arena) releasePage(s *span) {
	pool, pageBytes := a.poolFor(int(s.slotBytes))
	if len(pool.warm)*pageBytes < warmBytes {
		pool.warm = append(pool.warm, s.memory)
		return
	}
	discard(s.memory)
	pool.cold = append(pool.cold, s.memory)
}
