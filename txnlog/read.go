package txnlog

import (
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/paddock/paddock/internal/znode/txn"
)

// Read returns copies of synced batches, starting with the one that holds the
// first zxid above after: as many as fit in maxBytes, but at least one if there
// is one. It fails with ErrPurged if the log begins later.
func (l *Log) Read(after int64, maxBytes int) ([]txn.Batch, error) {
	for {
		_, before, _ := l.segmentAfter(after)
		batches, err := l.readSegments(after, maxBytes)
		// Files are read without a lock. A recycled one fails its checks, but a
		// truncated one may still yield batches of the abandoned history.
		_, now, gone := l.segmentAfter(after)
		switch {
		case now != before:
			continue
		case err == nil:
			return batches, nil
		case errors.Is(gone, ErrPurged), errors.Is(gone, ErrClosed):
			return nil, gone
		}
		return nil, err
	}
}

func (l *Log) readSegments(after int64, room int) (batches []txn.Batch, err error) {
	for {
		s, _, err := l.segmentAfter(after)
		if errors.Is(err, io.EOF) {
			return batches, nil
		}
		if err != nil {
			return nil, err
		}
		c, b, err := l.seek(&s, after, room)
		if err != nil {
			return nil, err
		}
		for b != nil && (len(b) <= room || len(batches) == 0) {
			batches = append(batches, slices.Clone(b))
			room -= len(b)
			after = b.Last()
			b, err = c.next()
		}
		c.file.Close()
		if b != nil {
			return batches, nil
		}
		if err == nil {
			err = c.checkEnd()
		}
		if err != nil {
			return nil, err
		}
	}
}

// segmentAfter returns a copy of the segment with the first synced zxid above after,
// or io.EOF if there is none. It always returns the count of truncations.
func (l *Log) segmentAfter(after int64) (s segment, truncations int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := sort.Search(len(l.segments), func(i int) bool { return l.segments[i].last > after })
	switch {
	case l.closed:
		err = ErrClosed
	case after < l.segments[0].base:
		err = ErrPurged
	case i == len(l.segments):
		err = io.EOF
	default:
		s = *l.segments[i]
	}
	return s, l.truncations, err
}

// seek returns the batch of s with the first zxid above after, and a cursor
// past it that expects to read about ahead bytes. The caller closes its file.
func (l *Log) seek(s *segment, after int64, ahead int) (*cursor, txn.Batch, error) {
	if len(s.index) == 0 {
		if err := l.buildIndex(s); err != nil {
			return nil, nil, err
		}
	}
	before := s.index.upTo(after)
	chunk := indexStrideBytes + int64(min(max(ahead, 0), scanChunkBytes))
	c, err := l.openCursor(s, before[len(before)-1], chunk)
	if err != nil {
		return nil, nil, err
	}
	for {
		b, err := c.next()
		if b == nil {
			c.file.Close()
			if err == nil {
				err = c.checkEnd()
			}
			return nil, nil, err
		}
		if b.Last() > after {
			return c, b, nil
		}
	}
}

// buildIndex indexes a segment that recovery skipped, given a copy of it.
func (l *Log) buildIndex(s *segment) error {
	if _, err := l.scanSegment(s, func(position, txn.Batch) error { return nil }); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, shared := range l.segments {
		if shared.number == s.number {
			shared.index = s.index.upTo(shared.last)
		}
	}
	return nil
}
