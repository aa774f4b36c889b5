package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

const (
	// nodeCostBytes is the work of visiting a node, as bytes of a chunk.
	nodeCostBytes = 64
	// syncBytes bounds the dirty data that the log's fsync may have to wait for.
	syncBytes = 512 << 10
	// windowReadBytes is how much of the log is asked for at a time.
	windowReadBytes = 1 << 20
)

var errEnded = errors.New("the snapshot has already ended")

// Writer makes one snapshot. It starts no goroutine and is not safe for
// concurrent use. Its caller must
//
//  1. call Begin and each Copy with the state's read lock held, between batches;
//  2. call Flush after each Copy, without the lock;
//  3. keep the log after the state's zxid at Begin, until the Writer ends;
//  4. end with Finish, once Copy has returned true, or with Abort.
//
// After an error the Writer has aborted itself.
type Writer struct {
	fs         vfs.FS
	dir, temp  string
	chunkBytes int

	start  int64
	cursor []byte // the last path copied

	// The Copy that ends the walk sets these.
	walked   bool
	sessions state.FrozenSessions
	end      trailer

	// Blocks that wait for Flush lie end to end in plain.
	plain  []byte
	blocks []pendingBlock
	stored []byte

	file         vfs.File
	size, synced int64
	err          error
}

type pendingBlock struct {
	kind blockKind
	end  int
}

// Begin starts a snapshot of s in dir, without any I/O. One Copy takes about
// chunkBytes; 0 chooses a size that holds the lock for 100 to 200 µs.
func Begin(fs vfs.FS, dir string, s *state.State, chunkBytes int) *Writer {
	if chunkBytes <= 0 {
		chunkBytes = defaultChunkBytes
	}
	w := &Writer{fs: fs, dir: dir, chunkBytes: min(chunkBytes, maxChunkBytes), start: s.Zxid}
	w.temp = filepath.Join(dir, FileName(s.Zxid)+temporarySuffix)
	w.plain = binary.AppendVarint(nil, s.Zxid)
	w.plain = binary.AppendVarint(w.plain, int64(s.Tree.Len()))
	w.closeBlock(startBlock)
	return w
}

// Write makes a snapshot of a state that nothing is changing.
func Write(fs vfs.FS, dir string, s *state.State) (Info, error) {
	w := Begin(fs, dir, s, 0)
	for !w.Copy(s) {
		if err := w.Flush(); err != nil {
			return Info{}, err
		}
	}
	return w.Finish(nil)
}

// Bytes returns the size of the file so far.
func (w *Writer) Bytes() int64 { return w.size }

func (w *Writer) openBytes() int {
	if len(w.blocks) == 0 {
		return len(w.plain)
	}
	return len(w.plain) - w.blocks[len(w.blocks)-1].end
}

func (w *Writer) closeBlock(kind blockKind) {
	if w.openBytes() > 0 {
		w.blocks = append(w.blocks, pendingBlock{kind, len(w.plain)})
	}
}

// Copy copies the next chunk of s to memory and reports whether the walk is
// over. The call that ends it also fixes the zxid and freezes the sessions,
// which takes constant time. From then on the Writer does not use s.
func (w *Writer) Copy(s *state.State) (walked bool) {
	if w.walked || w.err != nil {
		return true
	}
	var codec nodeCodec
	limit := len(w.plain) + w.chunkBytes
	w.walked = true
	for path, r := range s.Tree.Walk([]byte("/"), w.cursor) {
		if len(w.plain) >= limit {
			w.walked = false
			break
		}
		w.plain = codec.append(w.plain, path, s.Tree, r)
		limit -= nodeCostBytes + len(path)/2
	}
	w.cursor = codec.path
	w.closeBlock(nodeBlock)
	if w.walked {
		w.sessions = s.FreezeSessions()
		w.end = trailer{s.Zxid, s.Digest(), int64(s.Tree.Len()), s.Members}
	}
	return w.walked
}

// Flush compresses and writes what has been copied.
func (w *Writer) Flush() error {
	if w.err != nil {
		return w.err
	}
	return w.abortOn(w.flush())
}

func (w *Writer) flush() error {
	if w.file == nil {
		file, err := w.fs.Create(w.temp)
		if err != nil {
			return err
		}
		w.file = file
		if err := w.write(appendFileHeader(nil, formatVersion)); err != nil {
			return err
		}
	}
	start := 0
	for _, block := range w.blocks {
		plain := w.plain[start:block.end]
		if len(plain) > maxBlockBytes {
			return fmt.Errorf("a block of %d bytes is over the limit of %d", len(plain), maxBlockBytes)
		}
		w.stored = appendBlock(w.stored[:0], w.size, block.kind, plain)
		if err := w.write(w.stored); err != nil {
			return err
		}
		start = block.end
	}
	w.plain, w.blocks = w.plain[:0], w.blocks[:0]
	return nil
}

// appendBlock appends the block that holds plain at this offset of a file.
func appendBlock(b []byte, offset int64, kind blockKind, plain []byte) []byte {
	room := blockHeaderBytes + s2.MaxEncodedLen(len(plain))
	b = slices.Grow(b, room)
	block := b[len(b) : len(b)+room]
	stored := s2.Encode(block[blockHeaderBytes:], plain)
	block[0] = byte(kind)
	binary.LittleEndian.PutUint32(block[1:], uint32(len(stored)))
	binary.LittleEndian.PutUint32(block[5:], uint32(len(plain)))
	binary.LittleEndian.PutUint32(block[9:], blockChecksum(offset, block, stored))
	return b[:len(b)+blockHeaderBytes+len(stored)]
}

func (w *Writer) write(b []byte) error {
	if _, err := w.file.WriteAt(b, w.size); err != nil {
		return err
	}
	w.size += int64(len(b))
	if w.size-w.synced < syncBytes {
		return nil
	}
	w.synced = w.size
	return w.file.Sync()
}

// Finish completes the file and gives it its name. read returns the log's next
// batches after a zxid: about maxBytes of them, and at least one. It is not
// called if the state did not change during the walk.
func (w *Writer) Finish(read func(after int64, maxBytes int) ([]txn.Batch, error)) (Info, error) {
	if w.err != nil {
		return Info{}, w.err
	}
	if !w.walked {
		panic("snapshot: Finish before the walk has ended")
	}
	info := Info{Name: FileName(w.end.zxid), Zxid: w.end.zxid}
	err := w.writeSessions()
	if err == nil {
		err = w.copyWindow(read)
	}
	if err == nil {
		err = w.publish(info.Name)
	}
	if err != nil {
		return Info{}, w.abortOn(err)
	}
	info.Bytes = w.size
	w.err = errEnded
	return info, nil
}

// writeSessions writes the frozen sessions, and holds one block of them in memory at a time.
func (w *Writer) writeSessions() error {
	for session := range w.sessions.All() {
		w.plain = appendSession(w.plain, session)
		if w.openBytes() < w.chunkBytes {
			continue
		}
		w.closeBlock(sessionBlock)
		if err := w.flush(); err != nil {
			return err
		}
	}
	w.closeBlock(sessionBlock)
	w.sessions = state.FrozenSessions{} // lets the collector take what the state has replaced
	return nil
}

func (w *Writer) copyWindow(read func(after int64, maxBytes int) ([]txn.Batch, error)) error {
	for after := w.start; after < w.end.zxid; {
		batches, err := read(after, windowReadBytes)
		if err != nil {
			return fmt.Errorf("reading the log after zxid %#x: %w", after, err)
		}
		if len(batches) == 0 {
			return fmt.Errorf("the log ends at zxid %#x, before %#x", after, w.end.zxid)
		}
		for _, b := range batches {
			if after == w.end.zxid {
				break
			}
			if b.Prev() != after || b.Last() > w.end.zxid {
				const format = "the log's batch (%#x, %#x] does not start the rest of the window (%#x, %#x]"
				return fmt.Errorf(format, b.Prev(), b.Last(), after, w.end.zxid)
			}
			w.plain = binread.AppendBytes(w.plain, b)
			after = b.Last()
			if w.openBytes() >= w.chunkBytes {
				w.closeBlock(windowBlock)
			}
		}
		w.closeBlock(windowBlock)
		if err := w.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) publish(name string) error {
	w.plain = w.end.append(w.plain)
	w.closeBlock(endBlock)
	if err := w.flush(); err != nil {
		return err
	}
	if err := w.file.Sync(); err != nil {
		return err
	}
	if _, err := Verify(w.fs, w.temp); err != nil {
		return err
	}
	if err := w.fs.Rename(w.temp, filepath.Join(w.dir, name)); err != nil {
		return err
	}
	file := w.file
	w.file = nil
	return errors.Join(file.Close(), w.fs.SyncDir(w.dir))
}

// Abort gives up and removes the unfinished file. After Finish it does nothing.
func (w *Writer) Abort() {
	if w.err == nil {
		w.err = errEnded
	}
	w.sessions = state.FrozenSessions{}
	if w.file != nil {
		_ = w.file.Close()
		_ = w.fs.Remove(w.temp) // if this fails, RemoveTemporary removes the file at the next start
		w.file = nil
	}
}

func (w *Writer) abortOn(err error) error {
	if err == nil {
		return nil
	}
	w.err = fmt.Errorf("writing a snapshot in %s: %w", w.dir, err)
	w.Abort()
	return w.err
}
