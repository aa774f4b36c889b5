package txnlog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/paddock/paddock/internal/vfs"
)

// Truncate atomically and durably drops every batch after zxid, and syncs the
// rest. zxid must not precede the log or split a batch.
func (l *Log) Truncate(zxid int64) error {
	if err := l.flush(); err != nil || zxid >= l.last {
		return err
	}
	s, _, err := l.segmentAfter(zxid)
	if err != nil {
		return l.fail(fmt.Errorf("truncating to zxid %#x: %w", zxid, err))
	}
	c, b, err := l.seek(&s, zxid, 0)
	if err != nil {
		return l.fail(err)
	}
	c.file.Close()
	if b.First() <= zxid {
		return l.fail(fmt.Errorf("truncating to zxid %#x would split the batch %#x to %#x", zxid, b.First(), b.Last()))
	}
	if err := l.cut(b.Prev(), c.offset-frameBytes-int64(len(b))); err != nil {
		return l.fail(err)
	}
	l.last = b.Prev()
	return nil
}

// cut ends the log at a zxid, which is durable, and goes on in a new segment.
// If that splits a segment, end is the offset of the split.
func (l *Log) cut(zxid, end int64) error {
	h := header{number: l.number + 1, base: zxid}
	// Including the number keeps salts distinct even if Rand repeats itself.
	h.salt = l.rand.Uint64() ^ h.number
	var kept segment
	l.mu.Lock()
	for _, s := range l.segments {
		if s.base < zxid {
			kept = *s
		}
	}
	l.mu.Unlock()
	if kept.last > zxid {
		kept.end = end
	}
	h.prev, h.prevEnd = kept.number, kept.end

	if err := l.startSegment(h); err != nil {
		return err
	}
	dropped := l.publish(h)
	if h.prev != 0 {
		if err := l.markContinued(&kept); err != nil {
			return err
		}
	}
	for _, s := range dropped {
		if err := l.retire(s.path); err != nil {
			return err
		}
	}
	return nil
}

// startSegment durably creates the segment of h and makes it the writer's file.
func (l *Log) startSegment(h header) error {
	sp, prepared := l.takeSpare()
	open := l.fs.Create
	if prepared {
		open = l.fs.OpenWrite
	}
	f, err := open(sp.path)
	if err != nil {
		return err
	}
	if err := l.nameSegment(f, sp.path, h); err != nil {
		f.Close()
		return err
	}
	old := l.file
	l.file = f
	l.number = h.number
	l.room = min(sp.bytes, l.maxBytes)
	l.prepared = prepared
	l.synced = headerBytes
	if old != nil {
		return old.Close()
	}
	return nil
}

func (l *Log) nameSegment(f vfs.File, from string, h header) error {
	if _, err := f.WriteAt(h.encode(), 0); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if err := l.fs.Rename(from, l.path(segmentPrefix, h.number)); err != nil {
		return err
	}
	return l.fs.SyncDir(l.dir)
}

// publish shows readers the log that the new segment of h defines, and returns
// the segments that it leaves out.
func (l *Log) publish(h header) (dropped []*segment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := len(l.segments)
	if n > 0 && l.segments[n-1].last > h.base {
		l.truncations++
	}
	for n > 0 && l.segments[n-1].number > h.prev {
		n--
	}
	if n > 0 {
		s := l.segments[n-1]
		s.end, s.last = h.prevEnd, h.base
		s.index = s.index.upTo(h.base)
	}
	dropped = slices.Clone(l.segments[n:])
	next := &segment{header: h, path: l.path(segmentPrefix, h.number), end: headerBytes, last: h.base}
	next.index = index{next.start()}
	l.segments = append(l.segments[:n], next)
	return dropped
}

// markContinued lets recovery notice if the segments after s go missing.
func (l *Log) markContinued(s *segment) error {
	f, err := l.fs.OpenWrite(s.path)
	if err != nil {
		return ignoreMissing(err) // purged meanwhile
	}
	return errors.Join(writeMark(f, s, kindContinued), f.Close())
}
