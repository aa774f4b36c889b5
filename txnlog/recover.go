package txnlog

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
)

// tail describes the end of the newest segment.
type tail struct {
	synced int64 // the segment is known to be durable up to here
	ending ending
}

// scanSegment verifies all of s, passes its batches to fn, and fills in its
// index. For the newest segment it also finds the end.
func (d folder) scanSegment(s *segment, fn func(position, txn.Batch) error) (tail, error) {
	c, err := d.openCursor(s, s.start(), scanChunkBytes)
	if err != nil {
		return tail{}, err
	}
	defer c.file.Close()
	s.index = index{s.start()}
	err = c.walk(func(at position, b txn.Batch) error {
		s.index = s.index.with(at)
		return fn(at, b)
	})
	if err != nil {
		return tail{}, err
	}
	if s.end != 0 {
		return tail{}, c.checkEnd()
	}
	ending, err := c.checkTail()
	s.end, s.last = c.offset, c.zxid
	return tail{c.synced, ending}, err
}

// replay passes fn the batches that follow after, skipping older segments.
func (d folder) replay(chain []*segment, broken *DamageError, after int64, fn func(txn.Batch) error) (tail, error) {
	var t tail
	if first := chain[0]; first.base > after {
		if broken != nil {
			return t, broken
		}
		return t, damagef(first.path, 0, "the log begins after zxid %#x, but is needed from %#x", first.base, after)
	}
	newest := chain[len(chain)-1]
	for _, s := range chain {
		if s != newest && s.last <= after {
			continue
		}
		var err error
		t, err = d.scanSegment(s, func(at position, b txn.Batch) error {
			switch {
			case b.Prev() >= after:
				return fn(b)
			case b.Last() > after:
				const format = "no batch ends at zxid %#x: this one leads from %#x to %#x"
				return damagef(s.path, at.offset, format, after, b.Prev(), b.Last())
			}
			return nil
		})
		if err != nil {
			return t, err
		}
	}
	if newest.last < after {
		return t, damagef(newest.path, newest.end, "the log ends at zxid %#x, but must reach %#x", newest.last, after)
	}
	return t, nil
}

// Replay passes fn the batches that Open would, and changes nothing on disk. A
// folder without a log has none. A batch is valid only during the call.
func Replay(fs vfs.FS, dir string, after int64, fn func(txn.Batch) error) error {
	d := folder{fs, dir}
	numbers, _, err := d.list()
	if len(numbers) == 0 {
		return err
	}
	chain, broken, err := d.chain(numbers)
	if err == nil {
		_, err = d.replay(chain, broken, after, fn)
	}
	return err
}

// Scan verifies every segment of the log and passes fn each batch with its
// place, changing nothing on disk. A batch is valid only during the call.
func Scan(fs vfs.FS, dir string, fn func(file string, offset int64, b txn.Batch) error) error {
	d := folder{fs, dir}
	numbers, _, err := d.list()
	if len(numbers) == 0 {
		return err
	}
	chain, broken, err := d.chain(numbers)
	if err != nil {
		return err
	}
	for _, s := range chain {
		visit := func(at position, b txn.Batch) error { return fn(s.path, at.offset, b) }
		if _, err := d.scanSegment(s, visit); err != nil {
			return err
		}
	}
	if broken != nil {
		return broken
	}
	return nil
}

// Open recovers the log and passes replay every batch that follows the zxid
// after, in order. A batch is valid only during the call, and durable once Open
// returns. A folder without a log gets one that begins at after.
//
// A torn tail is cut. A log that does not lead unbroken from after to its last
// synced batch is left as it is and reported as a *DamageError.
func Open(o Options, after int64, replay func(txn.Batch) error) (*Log, error) {
	l := &Log{
		folder:      folder{o.FS, o.Dir},
		rand:        o.Rand,
		logger:      o.Logger,
		noSync:      o.NoSync,
		onDoubt:     o.OnDoubt,
		maxBytes:    maxSegmentBytes,
		last:        after,
		targetBytes: firstSegmentBytes,
	}
	if o.SegmentBytes > 0 {
		l.targetBytes, l.maxBytes = o.SegmentBytes, o.SegmentBytes
	}
	if l.logger == nil {
		l.logger = slog.New(slog.DiscardHandler)
	}
	if l.rand == nil {
		l.rand = rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	}
	if err := l.recover(after, replay); err != nil {
		if l.file != nil {
			l.file.Close()
		}
		return nil, err
	}
	return l, nil
}

func (l *Log) recover(after int64, replay func(txn.Batch) error) error {
	if err := l.fs.MkdirAll(l.dir); err != nil {
		return err
	}
	// A killed process may have left names that are visible but not durable.
	if err := l.fs.SyncDir(l.dir); err != nil {
		return err
	}
	numbers, spares, err := l.list()
	if err != nil {
		return err
	}
	if len(numbers) > 0 {
		if err := l.recoverSegments(numbers, after, replay); err != nil {
			return err
		}
	}
	if err := l.adoptSpares(spares); err != nil {
		return err
	}
	var strays []string
	for _, number := range numbers {
		if !slices.ContainsFunc(l.segments, func(s *segment) bool { return s.number == number }) {
			strays = append(strays, l.path(segmentPrefix, number))
		}
	}
	// Start a new segment: frames past a tear have the old one's salt, and appending could make them valid again.
	if err := l.cut(l.last, 0); err != nil {
		return err
	}
	for _, path := range strays {
		if err := l.retire(path); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) recoverSegments(numbers []uint64, after int64, replay func(txn.Batch) error) error {
	chain, broken, err := l.chain(numbers)
	if err != nil {
		return err
	}
	t, err := l.replay(chain, broken, after, replay)
	if err != nil {
		return err
	}
	newest := chain[len(chain)-1]
	if broken != nil {
		l.logger.Warn("dropping old log segments that the snapshot covers", "file", broken.File, "reason", broken.Reason)
	}
	if t.ending != whole {
		l.logger.Info("cutting an unfinished write from the transaction log", "file", newest.path, "offset", newest.end)
	}
	if t.ending == doubtful && l.onDoubt != nil {
		if err := l.onDoubt(); err != nil {
			return err
		}
	}
	l.segments = chain
	l.last = newest.last
	l.number = newest.number
	return l.rewriteTail(newest, t.synced)
}

// rewriteTail makes s durable from an offset on. It writes the bytes again,
// because after a failed fsync the kernel may serve pages that it will never
// store.
func (l *Log) rewriteTail(s *segment, from int64) error {
	if from == s.end {
		return nil
	}
	f, err := l.fs.OpenWrite(s.path)
	if err != nil {
		return err
	}
	buf := make([]byte, min(s.end-from, scanChunkBytes))
	for ; from < s.end && err == nil && !l.noSync; from += int64(len(buf)) {
		buf = buf[:min(int64(len(buf)), s.end-from)]
		_, err = f.ReadAt(buf, from)
		if err == nil {
			_, err = f.WriteAt(buf, from)
		}
	}
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
