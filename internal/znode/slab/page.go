package slab

const (
	maxShortBytes  = 16 << 10
	shortPageBytes = 256 << 10
	longPageBytes  = 16 << 20
	mappingBytes   = 16 << 20
	// Up to warmBytes of empty pages in each pool keep their memory.
	warmBytes = 16 << 20
)

// page is the memory of a span.
type page struct {
	memory  []byte
	region  *region // nil on the heap
	touched uint32  // how many of a mapped page's first bytes are resident
	isHole  bool    // in its region
}

func (p *page) isMapped() bool { return p.region != nil }

// touch notes that the page is written up to end, and returns how much of that is new.
func (p *page) touch(end uint32) int {
	before := p.touched
	p.touched = max(before, end)
	return int(p.touched - before)
}

// pagePool holds the empty pages of one size, which any class may take. Warm pages
// are resident, and cold ones are untouched or discarded.
type pagePool struct{ warm, cold []page }

func pop(pages *[]page) page {
	last := len(*pages) - 1
	p := (*pages)[last]
	*pages = (*pages)[:last]
	return p
}

func (a *Arena) newPage(slotBytes int) page {
	if slotBytes <= maxShortBytes && a.heapBytes < heapArenaBytes {
		memory := make([]byte, slotBytes*max(1, (128+a.heapBytes/8)/slotBytes))
		a.heapBytes += len(memory)
		return page{memory: memory}
	}
	pool := &a.short
	if slotBytes > maxShortBytes {
		pool = &a.long
	}
	// While spans drain, a warm page would add as much idle memory as the draining frees.
	if len(pool.warm) > 0 && a.draining == 0 {
		return pop(&pool.warm)
	}
	if len(pool.cold) == 0 {
		a.mapPages(pool)
	}
	p := pop(&pool.cold)
	if p.isHole {
		p.isHole = false
		p.region.fillHole()
	}
	return p
}

func (a *Arena) mapPages(pool *pagePool) {
	memory := a.mapped.add(mappingBytes)
	if pool == &a.long {
		pool.cold = append(pool.cold, page{memory: memory, region: newRegion(memory, mappingBytes)})
		return
	}
	hugeFrom := 0
	if len(a.mapped.all) == 1 {
		hugeFrom = mappingBytes // a small tree should take no huge pages
	}
	r := newRegion(memory, hugeFrom)
	if a.filling {
		a.mapped.prefault(memory)
	}
	for end := mappingBytes; end > 0; end -= shortPageBytes {
		pool.cold = append(pool.cold, page{memory: memory[end-shortPageBytes : end], region: r})
	}
}

func (a *Arena) releasePage(p page) {
	pool := &a.short
	if len(p.memory) == longPageBytes {
		pool = &a.long
	}
	if len(pool.warm)*len(p.memory) < warmBytes {
		pool.warm = append(pool.warm, p)
		return
	}
	// A long page is a whole mapping, and the kernel leaves an empty mapping alone.
	if pool == &a.long {
		discard(p.memory)
	} else {
		p.region.addHole(p.memory)
		p.isHole = true
	}
	p.touched = 0
	pool.cold = append(pool.cold, p)
}
