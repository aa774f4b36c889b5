package txnlog

import (
	"errors"
	"slices"
)

// SpareBytes is the most that Prepare writes to have a spare ready.
const SpareBytes = maxSegmentBytes

const (
	maxSpares     = 8
	fillStepBytes = 256 << 10
	// Groups this large mean a busy disk, whose traffic zero-filling would
	// double. The log then grows new files until Purge recycles old ones.
	busyGroupBytes = 32 << 10
)

// spare is a file whose blocks exist, so that an fsync of data written over
// them has no metadata to store.
type spare struct {
	path  string
	bytes int64
}

func (l *Log) newSparePathLocked() string {
	l.spareNumber++
	return l.path(sparePrefix, l.spareNumber)
}

// takeSpare returns a spare, or else the name and size for a new file.
func (l *Log) takeSpare() (sp spare, prepared bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.spares) == 0 {
		return spare{l.newSparePathLocked(), l.targetBytes}, false
	}
	sp = l.spares[0]
	l.spares = slices.Delete(l.spares, 0, 1)
	return sp, true
}

func (l *Log) addSpare(sp spare) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spares = append(l.spares, sp)
}

// wantsSpare reports whether a file of this size is worth keeping.
func (l *Log) wantsSpare(bytes int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.spares) < maxSpares && bytes >= l.targetBytes/2 && bytes <= 2*l.maxBytes
}

func (l *Log) adoptSpares(numbers []uint64) error {
	for _, number := range numbers {
		l.spareNumber = number
		path := l.path(sparePrefix, number)
		bytes, err := l.size(path)
		if err != nil {
			return err
		}
		if l.wantsSpare(bytes) {
			l.addSpare(spare{path, bytes})
		} else if err := l.fs.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// retire durably recycles or removes a segment file that has left the log. It
// may be repeated after a failure.
func (l *Log) retire(path string) error {
	bytes, err := l.size(path)
	if err != nil || !l.wantsSpare(bytes) {
		if err := ignoreMissing(l.fs.Remove(path)); err != nil {
			return err
		}
		return l.fs.SyncDir(l.dir)
	}
	l.mu.Lock()
	sp := spare{l.newSparePathLocked(), bytes}
	l.mu.Unlock()
	if err := l.fs.Rename(path, sp.path); err != nil {
		return err
	}
	// The old name must be gone for good before the header is overwritten.
	if err := l.fs.SyncDir(l.dir); err != nil {
		return errors.Join(err, l.fs.Remove(sp.path))
	}
	l.addSpare(sp)
	return nil
}

func (l *Log) bytesLocked() (total int64) {
	for _, s := range l.segments {
		total += s.end
	}
	return total
}

// Purge drops the oldest segments that end at or before the zxid upTo, as long
// as the log is larger than keepBytes. The newest segment always stays.
func (l *Log) Purge(upTo, keepBytes int64) error {
	l.upkeep.Lock()
	defer l.upkeep.Unlock()
	if l.closed {
		return ErrClosed
	}
	l.mu.Lock()
	for total := l.bytesLocked(); total > keepBytes && len(l.segments) > 1 && l.segments[0].last <= upTo; {
		total -= l.segments[0].end
		l.purged = append(l.purged, l.segments[0].path)
		l.segments[0] = nil
		l.segments = l.segments[1:]
	}
	l.mu.Unlock()
	for ; len(l.purged) > 0; l.purged = l.purged[1:] {
		if err := l.retire(l.purged[0]); err != nil {
			return err
		}
	}
	return nil
}

// Prepare does one short step towards having a spare segment ready, and reports
// whether another should follow now. Call it in the background, after Open and
// then from time to time. The log works without it, with slower fsyncs.
func (l *Log) Prepare() (more bool, err error) {
	l.upkeep.Lock()
	defer l.upkeep.Unlock()
	if l.closed {
		return false, ErrClosed
	}
	l.mu.Lock()
	target := l.targetBytes
	needed := len(l.spares) == 0 && l.groupBytes < busyGroupBytes && !l.noSync
	if needed && l.filling.path == "" {
		l.filling.path = l.newSparePathLocked()
	}
	l.mu.Unlock()
	if !needed {
		return false, nil
	}
	if err := l.fill(min(target-l.filling.bytes, fillStepBytes)); err != nil {
		// The disk may be full, and the writer needs the space more.
		err = errors.Join(err, ignoreMissing(l.fs.Remove(l.filling.path)))
		l.filling.bytes = 0
		return false, err
	}
	if l.filling.bytes < target {
		return true, nil
	}
	l.addSpare(l.filling)
	l.filling = spare{}
	return false, nil
}

func (l *Log) fill(n int64) error {
	open := l.fs.OpenWrite
	if l.filling.bytes == 0 {
		open = l.fs.Create
	}
	f, err := open(l.filling.path)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(make([]byte, n), l.filling.bytes)
	if err == nil {
		err = f.Sync()
	}
	l.filling.bytes += n
	return errors.Join(err, f.Close())
}

// DropSpares removes the spare segments, to give their space to other files.
func (l *Log) DropSpares() (err error) {
	l.upkeep.Lock()
	defer l.upkeep.Unlock()
	if l.closed {
		return ErrClosed
	}
	l.mu.Lock()
	spares := l.spares
	l.spares = nil
	l.mu.Unlock()
	if l.filling.bytes > 0 {
		spares = append(spares, l.filling)
		l.filling = spare{}
	}
	for _, sp := range spares {
		err = errors.Join(err, ignoreMissing(l.fs.Remove(sp.path)))
	}
	return err
}
