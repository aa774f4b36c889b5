// Package txnlog is the write-ahead log: batches of transactions in checksummed
// segment files. It owns no goroutine or clock.
//
//  1. One goroutine, the writer, calls Append, Sync, Truncate and Close.
//     A batch is durable once a later Sync returns. A crash keeps a prefix of
//     the appended batches that includes every durable one.
//  2. The writer's first failure sticks. The only remedy is to stop and Open.
//  3. Any goroutine may call Read, Purge, Prepare and DropSpares at any time.
//     They do not wait for the writer's disk operations, nor it for theirs
//     (except in Close), and their failures do not stick.
//  4. The caller keeps other processes out of the folder.
//
// The package takes internal types, so only this module can call it, and its
// names may change in any release. The format of its files is what lasts.
package txnlog

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
)

const (
	// Segments double in size as they fill, so a quiet server stays small. The
	// largest size bounds how much recovery reads besides the batches that it needs.
	firstSegmentBytes = 1 << 20
	maxSegmentBytes   = 32 << 20

	maxIdleBufferBytes = 4 << 20
)

var (
	// ErrPurged reports a zxid that the log no longer reaches back to.
	ErrPurged = errors.New("transaction log no longer reaches back that far")
	// ErrClosed reports the use of a closed log.
	ErrClosed = errors.New("transaction log is closed")
)

// Options configures a log. FS and Dir are required.
type Options struct {
	FS  vfs.FS
	Dir string
	// SegmentBytes fixes the size of segments. With 0 they grow from 1 to 32 MiB.
	SegmentBytes int64
	// Rand supplies salts, to Open and to the writer only.
	Rand *rand.Rand
	// NoSync leaves the fsync out of Sync. A power cut may then take any of the
	// newest segment.
	NoSync bool
	// OnDoubt, if set, is called before Open cuts a tail that may have been synced
	// and then damaged. After the cut no trace of that is left. An error ends Open.
	OnDoubt func() error
	Logger  *slog.Logger
}

// Log is an open transaction log.
type Log struct {
	folder
	rand     *rand.Rand
	logger   *slog.Logger
	noSync   bool
	onDoubt  func() error
	maxBytes int64

	// The writer's own state.
	failure  error
	last     int64
	number   uint64 // of the newest segment
	file     vfs.File
	room     int64 // the size at which the newest segment is full
	prepared bool  // its blocks exist already
	synced   int64 // how much of it is durable
	buffer   []byte
	pending  []pendingFrame

	// upkeep is held throughout Purge, Prepare and DropSpares, and guards the next two.
	upkeep  sync.Mutex
	filling spare    // the spare that Prepare is working on
	purged  []string // out of the log, but still to be retired

	// mu guards the rest, and the segments' end, last and index. It is never
	// held across a disk operation.
	mu          sync.Mutex
	segments    []*segment // oldest first; all but the newest hold a batch
	truncations int
	spares      []spare
	spareNumber uint64
	targetBytes int64 // the size for a new segment
	groupBytes  int64 // moving average of the bytes per Sync
	closed      bool
}

// pendingFrame is a batch in the buffer. Its frame is filled in by Sync, which
// picks the segment.
type pendingFrame struct {
	frame
	prev int64
}

func (l *Log) fail(err error) error {
	if err != nil && l.failure == nil {
		l.failure = fmt.Errorf("transaction log in %s: %w", l.dir, err)
	}
	return l.failure
}

// Append copies b, which must follow the last batch, to the buffer that Sync writes.
func (l *Log) Append(b txn.Batch) error {
	if l.failure != nil {
		return l.failure
	}
	if _, err := txn.ParseBatch(b); err != nil {
		return l.fail(err)
	}
	if b.Prev() != l.last {
		return l.fail(fmt.Errorf("appending a batch that follows zxid %#x, but the log is at %#x", b.Prev(), l.last))
	}
	l.buffer = append(l.buffer, make([]byte, frameBytes)...)
	l.buffer = append(l.buffer, b...)
	f := frame{kind: kindBatch, length: uint32(len(b)), batchCRC: checksum(0, b)}
	l.pending = append(l.pending, pendingFrame{frame: f, prev: l.last})
	l.last = b.Last()
	return nil
}

// Sync makes everything appended durable, with one write and one fsync.
func (l *Log) Sync() error {
	if l.failure != nil || len(l.pending) == 0 {
		return l.failure
	}
	s, err := l.segmentFor(int64(len(l.buffer)))
	if err != nil {
		return l.fail(err)
	}
	index, end := s.index, s.end
	for _, p := range l.pending {
		p.synced = l.synced
		p.put(l.buffer[end-s.end:], s.salt, end)
		index = index.with(position{end, p.prev})
		end += frameBytes + int64(p.length)
	}
	if _, err := l.file.WriteAt(l.buffer, s.end); err != nil {
		return l.fail(err)
	}
	if !l.noSync {
		if err := l.syncTo(end); err != nil {
			return l.fail(err)
		}
	}

	l.mu.Lock()
	s.index = index
	s.end, s.last = end, l.last
	l.groupBytes += (int64(len(l.buffer)) - l.groupBytes) / 8
	l.mu.Unlock()

	if cap(l.buffer) > maxIdleBufferBytes && len(l.buffer) < maxIdleBufferBytes/4 {
		l.buffer, l.pending = nil, nil
	}
	l.buffer, l.pending = l.buffer[:0], l.pending[:0]
	return nil
}

func (l *Log) syncTo(end int64) error {
	if l.synced == end {
		return nil
	}
	err := l.file.Sync()
	if err == nil {
		l.synced = end
	}
	return err
}

// segmentFor returns the segment that takes the next n bytes. It moves on from
// one that is full, and from one that has to grow when a spare is ready.
func (l *Log) segmentFor(n int64) (*segment, error) {
	l.mu.Lock()
	s := l.segments[len(l.segments)-1]
	full := s.end > headerBytes && s.end+n+frameBytes > l.room
	if full {
		l.targetBytes = min(2*l.targetBytes, l.maxBytes)
	}
	upgrade := !l.prepared && len(l.spares) > 0
	l.mu.Unlock()
	if !full && !upgrade {
		return s, nil
	}
	if err := l.syncTo(s.end); err != nil {
		return nil, err
	}
	if err := l.cut(s.last, 0); err != nil {
		return nil, err
	}
	return l.newest(), nil
}

func (l *Log) newest() *segment {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.segments[len(l.segments)-1]
}

// flush makes everything appended durable, whatever NoSync says.
func (l *Log) flush() error {
	if err := l.Sync(); err != nil {
		return err
	}
	return l.fail(l.syncTo(l.newest().end))
}

// Close syncs and closes the log. It waits for a Purge or Prepare under way, so
// that nothing changes the folder afterwards.
func (l *Log) Close() error {
	if l.closed {
		return nil
	}
	l.upkeep.Lock()
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.upkeep.Unlock()

	err := l.flush()
	if err == nil {
		err = writeMark(l.file, l.newest(), kindClosed)
	}
	l.failure = ErrClosed
	return errors.Join(err, l.file.Close())
}

// writeMark ends s, which is durable, with a frame that only helps recovery and
// so needs no fsync.
func writeMark(f vfs.File, s *segment, kind frameKind) error {
	mark := make([]byte, frameBytes)
	frame{synced: s.end, kind: kind}.put(mark, s.salt, s.end)
	_, err := f.WriteAt(mark, s.end)
	return err
}
