package txnlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/vfs"
)

const (
	segmentPrefix = "txnlog-"
	sparePrefix   = "txnlog-spare-"
	numberDigits  = 16
)

// folder is where a log's files are. It may hold other files too.
type folder struct {
	fs  vfs.FS
	dir string
}

func (d folder) path(prefix string, number uint64) string {
	return filepath.Join(d.dir, fmt.Sprintf("%s%0*x", prefix, numberDigits, number))
}

// list returns the numbers of the segments and of the spares, in rising order.
func (d folder) list() (segments, spares []uint64, err error) {
	names, err := d.fs.List(d.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	return numbered(names, segmentPrefix), numbered(names, sparePrefix), err
}

func numbered(names []string, prefix string) (numbers []uint64) {
	for _, name := range names {
		if digits, ok := strings.CutPrefix(name, prefix); ok && len(digits) == numberDigits {
			if number, err := strconv.ParseUint(digits, 16, 64); err == nil {
				numbers = append(numbers, number)
			}
		}
	}
	return numbers
}

func (d folder) readHeader(number uint64) (*segment, error) {
	path := d.path(segmentPrefix, number)
	f, err := d.fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	b := make([]byte, headerBytes)
	n, err := f.ReadAt(b, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	h, err := decodeHeader(path, b[:n])
	if err != nil {
		return nil, err
	}
	if h.number != number || h.prev >= number || h.prev != 0 && h.prevEnd < headerBytes {
		return nil, &DamageError{path, 0, "the segment header does not belong to this file"}
	}
	return &segment{header: h, path: path}, nil
}

// chain follows the headers back from the newest of the numbered segments and
// returns the log, oldest first. If it ends at a bad header, or at a missing
// segment with older ones behind it, broken says so.
func (d folder) chain(numbers []uint64) (chain []*segment, broken *DamageError, err error) {
	for number := numbers[len(numbers)-1]; number != 0 && number >= numbers[0]; {
		if _, found := slices.BinarySearch(numbers, number); !found {
			broken = &DamageError{d.path(segmentPrefix, number), 0, "the segment is missing"}
			break
		}
		s, err := d.readHeader(number)
		if errors.As(err, &broken) {
			break
		}
		if err != nil {
			return nil, nil, err
		}
		if len(chain) > 0 {
			next := chain[len(chain)-1]
			if s.base >= next.base {
				const format = "the segment begins after zxid %#x, but the one before it after %#x"
				return nil, nil, damagef(next.path, 0, format, next.base, s.base)
			}
			s.end, s.last = next.prevEnd, next.base
		}
		chain = append(chain, s)
		number = s.prev
	}
	if len(chain) == 0 {
		if broken == nil {
			broken = &DamageError{d.path(segmentPrefix, 0), 0, "segments are numbered from 1"}
		}
		return nil, nil, broken
	}
	slices.Reverse(chain)
	return chain, broken, nil
}

func (d folder) size(path string) (int64, error) {
	f, err := d.fs.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.Size()
}

// Exists reports whether dir holds a log. Once Open has returned it does,
// whatever crash follows, until Erase.
func Exists(fs vfs.FS, dir string) (bool, error) {
	segments, _, err := folder{fs, dir}.list()
	return len(segments) > 0, err
}

// Erase durably removes the log in dir, which must not be open. It is not
// atomic: after a crash, call it again.
func Erase(fs vfs.FS, dir string) error {
	d := folder{fs, dir}
	segments, spares, err := d.list()
	if err != nil {
		return err
	}
	for _, number := range spares {
		if err := fs.Remove(d.path(sparePrefix, number)); err != nil {
			return err
		}
	}
	for _, number := range segments {
		if err := fs.Remove(d.path(segmentPrefix, number)); err != nil {
			return err
		}
	}
	return ignoreMissing(fs.SyncDir(dir))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
