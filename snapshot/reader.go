package snapshot

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/paddock/paddock/internal/vfs"
)

const (
	// A smaller file than parallelBytes is read on the caller's goroutine.
	parallelBytes = 1 << 20
	// Reading runs ahead by this much, and by one block of any size.
	aheadBlocks = 16
	aheadBytes  = 8 << 20
	// A larger buffer than this is not kept for the next block.
	keptBufferBytes = 2 << 20
)

var (
	errCutShort   = errors.New("the file is cut short")
	errUnreadable = errors.New("cannot be read")
)

// reader goes through a file's blocks, and checks their order.
type reader struct {
	file         vfs.File
	path         string
	size, offset int64
	kind         blockKind // of the last header read
	isPipe       bool      // its size is unknown, and counts as 0
	ahead        bool      // other goroutines may read ahead
}

// block is one block on its way from the disk.
type block struct {
	offset                int64
	header                [blockHeaderBytes]byte
	kind                  blockKind
	storedSize, plainSize int
	stored, plain         []byte
	nodes                 []nodeRecord // of a node block
	err                   error
	ready                 sync.WaitGroup
}

func openReader(fs vfs.FS, path string) (*reader, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	return newReader(file, path)
}

// newReader closes the file if it fails.
func newReader(file vfs.File, path string) (r *reader, err error) {
	r = &reader{file: file, path: path, offset: int64(fileHeaderBytes)}
	r.size, err = file.Size()
	r.ahead = r.size >= parallelBytes
	if errors.Is(err, vfs.ErrPipe) {
		r.isPipe = true
		err = nil
	}
	if err == nil {
		err = r.checkFileHeader()
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return r, nil
}

func (r *reader) readAt(b []byte, offset int64) error {
	if !r.isPipe && offset+int64(len(b)) > r.size {
		return errCutShort
	}
	n, err := r.file.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case errors.Is(err, io.EOF):
		return errCutShort
	default:
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
}

// fault describes what went wrong at an offset. A failed read says nothing about
// the contents, so it is not damage.
func (r *reader) fault(offset int64, cause error) error {
	if errors.Is(cause, errUnreadable) {
		return fmt.Errorf("snapshot %s, offset %d: %w", r.path, offset, cause)
	}
	return fmt.Errorf("snapshot %s is %w at offset %d: %w", r.path, ErrDamaged, offset, cause)
}

func (r *reader) checkFileHeader() error {
	header := make([]byte, fileHeaderBytes)
	if err := r.readAt(header, 0); err != nil {
		return r.fault(0, err)
	}
	version := binary.LittleEndian.Uint32(header[len(magic):])
	if !bytes.Equal(header, appendFileHeader(nil, version)) {
		return r.fault(0, errors.New("it does not start as a Paddock snapshot"))
	}
	if version != formatVersion {
		const format = "snapshot %s has format version %d, and this release reads version %d"
		return fmt.Errorf(format, r.path, version, formatVersion)
	}
	return nil
}

// next reads the next block's header into b. It is not called after the end block.
func (r *reader) next(b *block) error {
	b.offset = r.offset
	if err := r.readAt(b.header[:], b.offset); err != nil {
		return err
	}
	b.kind = blockKind(b.header[0])
	b.storedSize = int(binary.LittleEndian.Uint32(b.header[1:]))
	b.plainSize = int(binary.LittleEndian.Uint32(b.header[5:]))
	r.offset += int64(blockHeaderBytes + b.storedSize)
	switch {
	case b.kind < max(r.kind, startBlock) || b.kind > endBlock || (b.kind == startBlock) != (r.kind == 0):
		return fmt.Errorf("a block of kind %d follows one of kind %d", b.kind, r.kind)
	case b.plainSize > maxBlockBytes || b.storedSize > s2.MaxEncodedLen(b.plainSize):
		return errors.New("a block has an impossible size")
	case !r.isPipe && r.offset > r.size:
		return errCutShort
	case b.kind == endBlock && r.offset < r.size:
		return fmt.Errorf("%d stray bytes follow the last block", r.size-r.offset)
	}
	r.kind = b.kind
	return nil
}

// fetch reads a block's stored bytes and checks them.
func (r *reader) fetch(b *block) error {
	b.stored = slices.Grow(b.stored[:0], b.storedSize)[:b.storedSize]
	if err := r.readAt(b.stored, b.offset+blockHeaderBytes); err != nil {
		return err
	}
	if blockChecksum(b.offset, b.header[:], b.stored) != binary.LittleEndian.Uint32(b.header[9:]) {
		return errors.New("a block fails its checksum")
	}
	return nil
}

func (r *reader) unpack(b *block) error {
	if err := r.fetch(b); err != nil {
		return err
	}
	size, err := s2.DecodedLen(b.stored)
	if err != nil || size != b.plainSize {
		return s2.ErrCorrupt
	}
	b.plain, err = s2.Decode(slices.Grow(b.plain[:0], size), b.stored)
	if err != nil {
		return err
	}
	return b.decode()
}

// decode does the work on a block that needs no tree.
func (b *block) decode() (err error) {
	if b.kind == nodeBlock {
		b.nodes, err = decodeNodes(b.nodes[:0], b.plain)
	}
	return err
}

// each calls use with every block in order. In a large file, other goroutines
// unpack the following blocks meanwhile.
func (r *reader) each(use func(*block) error) error {
	ring := make([]block, 1)
	if r.ahead {
		ring = make([]block, aheadBlocks)
	}
	defer func() {
		for i := range ring {
			ring[i].ready.Wait()
		}
	}()
	var started, pendingBytes int
	more := true
	for used := 0; more || used < started; used++ {
		for ; more && started-used < len(ring) && pendingBytes < aheadBytes; started++ {
			b := &ring[started%len(ring)]
			b.err = r.next(b)
			more = b.err == nil && b.kind != endBlock
			pendingBytes += b.plainSize
			switch {
			case b.err != nil:
			case len(ring) == 1:
				b.err = r.unpack(b)
			default:
				b.ready.Go(func() { b.err = r.unpack(b) })
			}
		}
		b := &ring[used%len(ring)]
		b.ready.Wait()
		if b.err == nil {
			b.err = use(b)
		}
		if b.err != nil {
			return r.fault(b.offset, b.err)
		}
		pendingBytes -= b.plainSize
		if b.plainSize > keptBufferBytes {
			b.stored, b.plain = nil, nil
			b.nodes = nil
		}
	}
	return r.checkPipeEnds()
}

func (r *reader) checkPipeEnds() error {
	if !r.isPipe {
		return nil
	}
	err := r.readAt(make([]byte, 1), r.offset)
	if errors.Is(err, errCutShort) {
		return nil
	}
	return r.fault(r.offset, cmp.Or(err, errors.New("stray bytes follow the last block")))
}
