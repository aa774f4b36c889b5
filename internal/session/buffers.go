package session

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/valyala/bytebufferpool"

	"github.com/paddock/paddock/internal/invariants"
)

const (
	// smallBytes is the largest buffer of the small pool, and pooledBytes of the bulk pool.
	smallBytes  = 16 << 10
	pooledBytes = 512 << 10
	// widestBytes bounds the one larger buffer that is kept for wide listings.
	widestBytes = 4 << 20
	// A connection that fills more than bulkBytes gets bulk buffers, until it has not for bulkTurns.
	bulkBytes = smallBytes / 2
	bulkTurns = 16
)

// bufferPool recycles the buffers of one direction. bytebufferpool makes every
// new buffer as large as the commonest so far, so with a single pool a few bulk
// clients would make each of a thousand small messages hold a bulk buffer.
type bufferPool struct {
	small, bulk bytebufferpool.Pool
	wide        atomic.Pointer[bytebufferpool.ByteBuffer]
}

// recentUsage counts the turns for which a connection still gets bulk buffers.
type recentUsage uint8

func (p *bufferPool) get(usage recentUsage) *bytebufferpool.ByteBuffer {
	if usage > 0 {
		return p.bulk.Get()
	}
	return p.small.Get()
}

// grow makes room for n more bytes at once, since growing by steps makes several times as much garbage.
func (p *bufferPool) grow(b *bytebufferpool.ByteBuffer, n int) {
	if need := len(b.B) + n; need > max(cap(b.B), pooledBytes) {
		spare := p.wide.Swap(nil)
		if spare != nil && need <= cap(spare.B) && cap(spare.B) <= 2*need {
			b.B = append(spare.B[:0], b.B...)
		}
	}
	b.B = slices.Grow(b.B, n)
}

func (p *bufferPool) put(b *bytebufferpool.ByteBuffer, usage *recentUsage) {
	if b == nil {
		return
	}
	if invariants.Enabled {
		invariants.Poison(b.B)
	}
	if len(b.B) > bulkBytes {
		*usage = bulkTurns
	} else if *usage > 0 {
		*usage--
	}
	switch {
	case cap(b.B) > widestBytes: // too large to keep
	case cap(b.B) > pooledBytes:
		p.wide.Store(b)
	case *usage > 0 || cap(b.B) > smallBytes:
		p.bulk.Put(b)
	default:
		p.small.Put(b)
	}
}

// isSparse reports whether the bytes from start on need far less than their buffer.
func isSparse(b *bytebufferpool.ByteBuffer, start int) bool {
	return cap(b.B) > 2*(len(b.B)-start)+1024
}

// shrink moves the bytes from start on to a buffer of their own size.
func (p *bufferPool) shrink(b *bytebufferpool.ByteBuffer, start int, usage *recentUsage) *bytebufferpool.ByteBuffer {
	tight := &bytebufferpool.ByteBuffer{B: bytes.Clone(b.B[start:])}
	p.put(b, usage)
	return tight
}
