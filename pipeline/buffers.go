package pipeline

import (
	"slices"
	"sync/atomic"

	"github.com/valyala/bytebufferpool"
)

const (
	// pooledBytes is the largest buffer that goes back to a pool.
	pooledBytes = 512 << 10
	// widestBytes bounds the one larger buffer that is kept for wide listings.
	widestBytes = 4 << 20
	// A connection that fills more than bulkBytes gets bulk buffers, until it has not for bulkTurns.
	bulkBytes = floorBytes / 2
	bulkTurns = 16
)

// bufferPool recycles the buffers of one direction. bytebufferpool makes every
// new buffer as large as the commonest so far, so with a single pool a few bulk
// clients would make each of a thousand small messages hold a bulk buffer.
type bufferPool struct {
	small, bulk bytebufferpool.Pool
	wide        atomic.Pointer[bytebufferpool.ByteBuffer]
}

// appetite counts the turns for which a connection still gets bulk buffers.
type appetite uint8

func (p *bufferPool) get(a appetite) *bytebufferpool.ByteBuffer {
	if a > 0 {
		return p.bulk.Get()
	}
	return p.small.Get()
}

// grow makes room for n more bytes at once, since growing by steps makes several times as much garbage.
func (p *bufferPool) grow(b *bytebufferpool.ByteBuffer, n int) {
	if need := len(b.B) + n; need > max(cap(b.B), pooledBytes) {
		if spare := p.wide.Swap(nil); spare != nil && need <= cap(spare.B) && cap(spare.B) <= 2*need {
			b.B = append(spare.B[:0], b.B...)
		}
	}
	b.B = slices.Grow(b.B, n)
}

func (p *bufferPool) put(b *bytebufferpool.ByteBuffer, a *appetite) {
	if b == nil {
		return
	}
	if len(b.B) > bulkBytes {
		*a = bulkTurns
	} else if *a > 0 {
		*a--
	}
	switch {
	case cap(b.B) > widestBytes:
	case cap(b.B) > pooledBytes:
		p.wide.Store(b)
	case *a > 0 || cap(b.B) > floorBytes:
		p.bulk.Put(b)
	default:
		p.small.Put(b)
	}
}
