package slab

import (
	"math/bits"
	"unsafe"

	"github.com/paddock/paddock/internal/invariants"
)

// BlockItems is how many items of a Pool give up their memory together.
const BlockItems = 512

// Pool allocates items of one type, which must hold no pointers. It hands out
// the lowest free index, so that the higher blocks tend to empty.
type Pool[T any] struct {
	items  Array[T]
	blocks []block
	// withRoom has a bit for each block that is not full. The words before lowest are zero.
	withRoom []uint64
	lowest   int

	count     uint32
	discarded uint32 // items
}

type block struct {
	used      [BlockItems / 64]uint64
	count     uint32
	discarded bool
}

// Expect is [Array.Expect].
func (p *Pool[T]) Expect(n int) { p.items.Expect(n) }

// Len returns one more than the highest index that has ever been in use.
func (p *Pool[T]) Len() uint32 { return p.items.len }

// At returns item i, which is below Len. The pointer is good until the next Alloc.
// A free item is as its owner left it, or zero.
func (p *Pool[T]) At(i uint32) *T { return &p.items.chunks[i>>chunkShift][i&(chunkItems-1)] }

// UsedBytes returns the size of the items in use.
func (p *Pool[T]) UsedBytes() int64 { return int64(p.count) * int64(p.items.itemBytes()) }

// IdleBytes returns the mapped memory that free items hold.
func (p *Pool[T]) IdleBytes() int64 {
	if !p.items.isMapped() {
		return 0
	}
	return int64(p.items.len-p.count-p.discarded) * int64(p.items.itemBytes())
}

// Alloc returns the index of an item with arbitrary contents.
func (p *Pool[T]) Alloc() uint32 {
	number := p.lowestWithRoom()
	b := &p.blocks[number]
	if b.discarded {
		b.discarded = false
		p.discarded -= p.itemsIn(number)
		p.regionOf(number).fillHole()
	}
	word := 0
	for b.used[word] == ^uint64(0) {
		word++
	}
	bit := bits.TrailingZeros64(^b.used[word])
	b.used[word] |= 1 << bit
	b.count++
	if b.count == BlockItems {
		p.withRoom[number/64] &^= 1 << (number % 64)
	}
	p.count++
	i := number*BlockItems + uint32(word*64+bit)
	if i == p.items.len {
		p.items.Grow()
	}
	return i
}

func (p *Pool[T]) lowestWithRoom() uint32 {
	for ; p.lowest < len(p.withRoom); p.lowest++ {
		if word := p.withRoom[p.lowest]; word != 0 {
			return uint32(p.lowest*64 + bits.TrailingZeros64(word))
		}
	}
	number := uint32(len(p.blocks))
	p.blocks = append(p.blocks, block{})
	if number%64 == 0 {
		p.withRoom = append(p.withRoom, 0)
	}
	p.noteRoom(number)
	return number
}

func (p *Pool[T]) noteRoom(number uint32) {
	p.withRoom[number/64] |= 1 << (number % 64)
	p.lowest = min(p.lowest, int(number/64))
}

// Free gives up an item, and leaves its contents alone.
func (p *Pool[T]) Free(i uint32) {
	b := &p.blocks[i/BlockItems]
	b.used[i%BlockItems/64] &^= 1 << (i % 64)
	b.count--
	p.count--
	p.noteRoom(i / BlockItems)
}

// Poison overwrites an item that its owner is done with. See [invariants.Poison].
func (p *Pool[T]) Poison(i uint32) {
	invariants.Poison(unsafe.Slice((*byte)(unsafe.Pointer(p.At(i))), p.items.itemBytes()))
}

// IsUsed reports whether item i, which is below Len, is in use.
func (p *Pool[T]) IsUsed(i uint32) bool {
	return p.blocks[i/BlockItems].used[i%BlockItems/64]&(1<<(i%64)) != 0
}

// NextUsed returns the first index from i on that is in use. If there is none
// within a few items, it returns the index at which to go on, and false.
func (p *Pool[T]) NextUsed(i uint32) (next uint32, used bool) {
	rest := p.blocks[i/BlockItems].used[i%BlockItems/64] >> (i % 64)
	if rest == 0 {
		return i - i%64 + 64, false
	}
	return i + uint32(bits.TrailingZeros64(rest)), true
}

// IsStray reports whether item i would have a lower index if the items had no gaps between them.
func (p *Pool[T]) IsStray(i uint32) bool { return i >= p.count && p.items.isMapped() }

// Move copies a stray item to a lower index, which it returns, and frees the old one.
func (p *Pool[T]) Move(i uint32) uint32 {
	lower := p.Alloc()
	*p.At(lower) = *p.At(i)
	p.Free(i)
	return lower
}

// Trim gives the system back the memory of a block, if it exists and is empty.
// It returns its work, as [Arena.Move] does.
func (p *Pool[T]) Trim(number uint32) (work int) {
	if int(number) >= len(p.blocks) || !p.items.isMapped() {
		return 0
	}
	b := &p.blocks[number]
	if b.count > 0 || b.discarded {
		return 0
	}
	memory := p.items.memoryOf(number*BlockItems, BlockItems)
	p.regionOf(number).addHole(memory)
	b.discarded = true
	p.discarded += p.itemsIn(number)
	return len(memory) / discardSpeedup
}

// itemsIn returns how many of a block's items are below Len.
func (p *Pool[T]) itemsIn(number uint32) uint32 {
	return min(BlockItems, p.items.len-number*BlockItems)
}

func (p *Pool[T]) regionOf(number uint32) *region {
	return p.items.regions[number*BlockItems>>chunkShift]
}

// Close empties the pool and frees its memory.
func (p *Pool[T]) Close() {
	p.items.Close()
	*p = Pool[T]{}
}
