package pipeline

import "github.com/valyala/bytebufferpool"

const (
	// pooledBytes is the largest buffer that goes back to a pool.
	pooledBytes = 512 << 10
	// A connection that fills more than bulkBytes gets bulk buffers, until it has not for bulkTurns.
	bulkBytes = floorBytes / 2
	bulkTurns = 16
)

// bufferPool recycles the buffers of one direction. bytebufferpool makes every
// new buffer as large as the commonest so far, so with a single pool a few bulk
// clients would make each of a thousand small messages hold a bulk buffer.
type bufferPool struct{ small, bulk bytebufferpool.Pool }

// appetite counts the turns for which a connection still gets bulk buffers.
type appetite uint8

func (p *bufferPool) get(a appetite) *bytebufferpool.ByteBuffer {
	if a > 0 {
		return p.bulk.Get()
	}
	return p.small.Get()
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
	case cap(b.B) > pooledBytes:
	case *a > 0 || cap(b.B) > floorBytes:
		p.bulk.Put(b)
	default:
		p.small.Put(b)
	}
}
