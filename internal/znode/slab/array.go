package slab

import (
	"unsafe"

	"github.com/paddock/paddock/internal/invariants"
)

const (
	chunkShift     = 19
	chunkItems     = 1 << chunkShift
	heapArrayBytes = 64 << 10
)

// Array is a list that grows without copying, once it has left the heap. T must
// hold no pointers.
type Array[T any] struct {
	chunks   [][]T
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

// Poison overwrites an item that its owner has freed. See [invariants.Poison].
func (a *Array[T]) Poison(i uint32) {
	item := a.At(i)
	invariants.Poison(unsafe.Slice((*byte)(unsafe.Pointer(item)), unsafe.Sizeof(*item)))
}

// Grow appends a zero item and returns its index.
func (a *Array[T]) Grow() uint32 {
	if a.len == a.cap {
		a.extend()
	}
	a.len++
	return a.len - 1
}

func (a *Array[T]) extend() {
	itemBytes := int(unsafe.Sizeof(*new(T)))
	switch {
	case a.cap == 0:
		a.chunks, a.cap = [][]T{make([]T, 8)}, 8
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
		a.chunks[0], a.cap = first, uint32(len(first))
	}
}

func (a *Array[T]) mapChunk(start, itemBytes int) []T {
	memory := a.mapped.add(chunkItems * itemBytes)
	if start > 0 {
		preferHugePages(memory)
	} else {
		preferHugePages(memory[min(hugePageBytes, len(memory)):]) // a short array should not take a whole huge page
	}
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
