package slab

// An Arena does not know who holds its handles, so its owner compacts it: it
// offers every span to Drain, and then passes every handle to Move. A draining
// span is released when its last string has left.
//
// Drain and Move return their work, as the number of bytes that could be copied in the same time.

// discardSpeedup is how much faster memory is discarded than copied.
const discardSpeedup = 4

// Spans returns one more than the highest index of a span.
func (a *Arena) Spans() uint32 { return uint32(len(a.spans)) }

// Drain stops using span i if over 1/divisor of its memory is idle, and returns
// the size of the strings that must then be moved.
func (a *Arena) Drain(i uint32, divisor int) (toMove, work int) {
	s := &a.spans[i]
	if !s.isMapped() || s.draining {
		return 0, 0
	}
	// Past fresh lies only what an earlier use of the page left behind, so it can go at once.
	if tail := s.memory[s.fresh:s.touched]; len(tail) > 0 {
		discard(tail)
		a.idleBytes -= int64(len(tail))
		s.touched = s.fresh
		work = len(tail) / discardSpeedup
	}
	if idle := int(s.touched) - s.usedBytes(); idle*divisor <= int(s.touched) {
		return 0, work
	}
	a.unlink(i)
	s.draining = true
	a.draining++
	return s.usedBytes(), work
}

// IsDraining reports whether Move has anything left to do.
func (a *Arena) IsDraining() bool { return a.draining > 0 }

// Move moves a string if its span is draining, and updates h.
func (a *Arena) Move(h *Handle) (work int) {
	old := *h
	s := &a.spans[old.span]
	if !s.draining {
		return 0
	}
	size := int(s.slotBytes)
	work = size
	if s.used == 1 {
		work += int(s.touched) / discardSpeedup
	}
	*h = a.Alloc(size)
	copy(a.Bytes(*h, size), a.Bytes(old, size))
	a.Free(old)
	a.freedBytes -= int64(size) // if a move counted as freeing, each compaction would start the next
	return work
}
