package transport

import (
	"bytes"
	"sync"
)

// pooledBuffer holds memory only while it holds bytes, so that idle connections have none.
type pooledBuffer struct {
	pool   *sync.Pool
	buffer *bytes.Buffer
}

func (b *pooledBuffer) empty() bool { return b.buffer == nil || b.buffer.Len() == 0 }

func (b *pooledBuffer) borrow() *bytes.Buffer {
	if b.buffer == nil {
		b.buffer = b.pool.Get().(*bytes.Buffer)
	}
	return b.buffer
}

func (b *pooledBuffer) releaseIfEmpty() {
	if b.buffer != nil && b.buffer.Len() == 0 {
		b.buffer.Reset()
		b.pool.Put(b.buffer)
		b.buffer = nil
	}
}
