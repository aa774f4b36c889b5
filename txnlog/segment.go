package txnlog

import (
	"errors"
	"io"
	"sort"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
)

const (
	indexStrideBytes = 16 << 10
	scanChunkBytes   = 256 << 10
)

// segment is one file of the log, holding the zxids in (base, last].
type segment struct {
	header
	path  string
	end   int64 // 0 for the newest segment until it has been scanned
	last  int64
	index index // nil until the segment is first read
}

// position is a frame boundary and the last zxid before it.
type position struct{ offset, zxid int64 }

func (s *segment) start() position { return position{headerBytes, s.base} }

// index holds a segment's start and then sparse positions. Its elements never
// change, so a copy of the slice can be used without a lock.
type index []position

func (x index) with(p position) index {
	if p.offset-x[len(x)-1].offset < indexStrideBytes {
		return x
	}
	return append(x, p)
}

// upTo returns the positions at or before zxid.
func (x index) upTo(zxid int64) index {
	n := sort.Search(len(x), func(i int) bool { return x[i].zxid > zxid })
	return x[:n:n]
}

// cursor walks the frames of a segment, checking each.
type cursor struct {
	position
	segment *segment
	file    vfs.File
	limit   int64     // nothing is read past this offset
	chunk   int64     // how much to read ahead
	synced  int64     // the highest synced offset passed
	stopped frameKind // the frame that ended the walk, if it was valid

	buf   []byte
	bufAt int64
}

// peek returns the n bytes at an offset, or fewer if the file or limit ends first.
func (c *cursor) peek(offset, n int64) ([]byte, error) {
	n = min(n, c.limit-offset)
	if n <= 0 {
		return nil, nil
	}
	if offset < c.bufAt || offset+n > c.bufAt+int64(len(c.buf)) {
		var kept []byte
		if offset >= c.bufAt && offset < c.bufAt+int64(len(c.buf)) {
			kept = c.buf[offset-c.bufAt:]
		}
		size := min(max(n+frameBytes, c.chunk), c.limit-offset)
		if int64(cap(c.buf)) < size {
			c.buf = make([]byte, min(size+size/4, c.limit-offset))
		}
		have := copy(c.buf[:size], kept)
		got, err := c.file.ReadAt(c.buf[have:size], offset+int64(have))
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		c.buf = c.buf[:have+got]
		c.bufAt = offset
	}
	rest := c.buf[offset-c.bufAt:]
	n = min(n, int64(len(rest)))
	return rest[:n:n], nil
}

// next returns the batch at the cursor, valid until the next call, and moves
// past it. It returns nil where there is no whole batch.
func (c *cursor) next() (txn.Batch, error) {
	head, err := c.peek(c.offset, frameBytes)
	f, valid := decodeFrame(head, c.segment.salt, c.offset)
	if !valid || f.length > txn.MaxBatchBytes {
		return nil, err
	}
	c.synced = min(max(c.synced, f.synced), c.offset)
	if f.kind != kindBatch {
		c.stopped = f.kind
		return nil, nil
	}
	payload, err := c.peek(c.offset+frameBytes, int64(f.length))
	if err != nil || len(payload) != int(f.length) || checksum(0, payload) != f.batchCRC {
		return nil, err
	}
	b, err := txn.ParseBatch(payload)
	if err != nil {
		return nil, c.damage("%v", err)
	}
	if b.Prev() != c.zxid {
		return nil, c.damage("the batch follows zxid %#x, but the log is at %#x", b.Prev(), c.zxid)
	}
	c.position = position{c.offset + frameBytes + int64(len(b)), b.Last()}
	return b, nil
}

// walk passes batches to fn, each with the position before it, until one is
// not whole or fn fails.
func (c *cursor) walk(fn func(position, txn.Batch) error) error {
	for {
		at := c.position
		b, err := c.next()
		if b == nil {
			return err
		}
		if err := fn(at, b); err != nil {
			return err
		}
	}
}

// checkEnd verifies that the walk reached the segment's known end.
func (c *cursor) checkEnd() error {
	if c.offset != c.segment.end {
		return c.damage("bad frame in data that was synced up to offset %d", c.segment.end)
	}
	if c.zxid != c.segment.last {
		return c.damage("the segment ends at zxid %#x, but the next begins after %#x", c.zxid, c.segment.last)
	}
	return nil
}

func (c *cursor) damage(format string, args ...any) error {
	return damagef(c.segment.path, c.offset, format, args...)
}

// openCursor starts a walk of s, which ends with its file if s.end is not known
// yet. The caller closes the cursor's file.
func (d folder) openCursor(s *segment, from position, chunk int64) (*cursor, error) {
	f, err := d.fs.Open(s.path)
	if err != nil {
		return nil, err
	}
	c := &cursor{position: from, segment: s, file: f, limit: s.end, chunk: chunk, synced: from.offset}
	if s.end == 0 {
		c.limit, err = f.Size()
		if err != nil {
			f.Close()
			return nil, err
		}
	}
	return c, nil
}
