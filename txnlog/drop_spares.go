package txnlog

import "errors"

// SpareBytes is the most that Prepare writes to have a spare ready.
const SpareBytes = maxSegmentBytes

// DropSpares removes the spare segments, to give their space to other files.
// Like Purge, it may be called from any goroutine.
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
