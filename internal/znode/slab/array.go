package slab

import "unsafe"

const (
	firstItems     = 8
	chunkShift     = 19
	chunkItems     = 1 << chunkShift
	heapArrayBytes = 64 << 10
)

// Array is a list that grows without copying, once it has left the heap. T must
// hold no pointers.
type Array[T any] struct {
	chunks   [][]T
	regions  []*region // of the chunks, once they are mapped
	len, cap uint32
	expected int
	mapped   mappings
}

// Expect says that the array will soon have n items, so that a goroutine can
// prepare their memory. 0 withdraws that.
func (a *Array[T]) Expect(n int) { a.expected = n }

// Len returns the number of items.
func (a *Array[T]) Len() uint32 { return a.len }

// At returns item i. The pointer is good until the next Grow.
func (a *Array[T]) At(i uint32) *T { return &a.chunks[i>>chunkShift][i&(chunkItems-1)] }

// Grow appends a zero item and returns its index.
func (a *Array[T]) Grow() uint32 {
	if a.len == a.cap {
		a.extend()
	}
	a.len++
	return a.len - 1
}

// Shrink drops the last item, which must be zero.
func (a *Array[T]) Shrink() {
	const runItems = 16 << 10
	a.len--
	if a.len%runItems == 0 && a.isMapped() {
		discard(a.memoryOf(a.len, runItems))
	}
}

func (a *Array[T]) isMapped() bool { return len(a.regions) > 0 }

func (a *Array[T]) itemBytes() int { return int(unsafe.Sizeof(*new(T))) }

// memoryOf returns the bytes of count items, which lie in one mapped chunk.
func (a *Array[T]) memoryOf(first uint32, count int) []byte {
	start := int(first%chunkItems) * a.itemBytes()
	return a.regions[first>>chunkShift].memory[start:][:count*a.itemBytes()]
}

func (a *Array[T]) extend() {
	itemBytes := a.itemBytes()
	switch {
	case a.cap == 0:
		a.cap = firstItems
		a.chunks = [][]T{make([]T, firstItems)}
	case a.cap >= 1<<31:
		panic("slab: more than 2^31 items")
	case a.cap >= chunkItems:
		a.chunks = append(a.chunks, a.mapChunk(int(a.cap), itemBytes))
		a.cap += chunkItems
	default:
		var first []T
		if 2*int(a.cap)*itemBytes <= heapArrayBytes {
			first = make([]T, 2*a.cap)
		} else {
			first = a.mapChunk(0, itemBytes)
		}
		copy(first, a.chunks[0])
		a.chunks[0] = first
		a.cap = uint32(len(first))
	}
}

func (a *Array[T]) mapChunk(start, itemBytes int) []T {
	memory := a.mapped.add(chunkItems * itemBytes)
	hugeFrom := 0
	if start == 0 {
		hugeFrom = hugePageBytes // a short array should not take a whole huge page
	}
	a.regions = append(a.regions, newRegion(memory, hugeFrom))
	if a.expected > start {
		a.mapped.prefault(memory[:min(a.expected-start, chunkItems)*itemBytes])
	}
	return View[T](memory, chunkItems)
}

// Close empties the array and frees its memory.
func (a *Array[T]) Close() {
	a.mapped.close()
	*a = Array[T]{}
}

// View returns the first n items that memory holds. T must hold no pointers,
// and memory must be aligned for it.
func View[T any](memory []byte, n int) []T {
	memory = memory[:n*int(unsafe.Sizeof(*new(T)))]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), n)
}
