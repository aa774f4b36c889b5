// Package slab holds pointer-free records and byte strings where the collector
// neither scans them nor counts them towards its next cycle.
//
// The containers start on the Go heap, so that a small one is cheap to make,
// and map memory from the system as they grow. Their zero values are ready for
// use, and Close returns the mappings. Reads change nothing, so any number may
// run at once while nothing writes.
package slab

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePageBytes = 2 << 20

// mappings is the memory that one container has taken from the system.
type mappings struct {
	all      [][]byte
	faulting sync.WaitGroup
}

// add maps zeroed memory, which costs nothing until it is touched.
func (m *mappings) add(bytes int) []byte {
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(fmt.Sprintf("out of memory: mapping %d bytes: %v", bytes, err))
	}
	m.all = append(m.all, memory)
	return memory
}

// prefault has another core take the page faults of memory that is about to be filled.
func (m *mappings) prefault(memory []byte) {
	m.faulting.Go(func() {
		// Populating blocks the process's other calls of mmap, so each call is kept short.
		for piece := range slices.Chunk(memory, hugePageBytes) {
			populate(piece)
		}
	})
}

func (m *mappings) close() {
	m.faulting.Wait()
	for _, memory := range m.all {
		if err := unix.Munmap(memory); err != nil {
			panic(fmt.Sprintf("unmapping %d bytes: %v", len(memory), err))
		}
	}
}

// discard lets the system take back the whole pages within memory. Each then
// reads as zeros, or as it was.
func discard(memory []byte) {
	pageBytes := os.Getpagesize()
	start := int(-uintptr(unsafe.Pointer(unsafe.SliceData(memory))) % uintptr(pageBytes))
	end := start + (len(memory)-start)/pageBytes*pageBytes
	if start < end {
		_ = unix.Madvise(memory[start:end], discardAdvice) // a hint: refusal only costs memory
	}
}

// region is a mapping of which parts are discarded and later used again. It has no
// huge pages while it has such holes, or the kernel would fill them in the background.
type region struct {
	memory []byte
	huge   []byte // the part that should have huge pages
	holes  int
}

func newRegion(memory []byte, hugeFrom int) *region {
	r := &region{memory: memory, huge: memory[min(hugeFrom, len(memory)):]}
	preferHugePages(r.huge)
	return r
}

func (r *region) addHole(part []byte) {
	if r.holes == 0 {
		avoidHugePages(r.memory)
	}
	r.holes++
	discard(part)
}

func (r *region) fillHole() {
	r.holes--
	if r.holes == 0 {
		preferHugePages(r.huge)
	}
}
