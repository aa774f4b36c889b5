// Package slab holds pointer-free records and byte strings where the collector
// neither scans them nor counts them towards its next cycle.
//
// Both containers start on the Go heap, so that a small one is cheap to make,
// and map memory from the system as they grow. Their zero values are ready for
// use, and Close returns the mappings. Reads change nothing, so any number may
// run at once while nothing writes.
package slab

import (
	"fmt"
	"slices"
	"sync"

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

// discard lets the system take back memory whose contents no longer matter.
func discard(memory []byte) {
	_ = unix.Madvise(memory, discardAdvice) // a hint: refusal only costs memory
}
