package zkdata

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"

	"github.com/paddock/paddock/wire"
)

const (
	// maxFieldBytes is the largest request that Paddock can be set to accept.
	maxFieldBytes  = 31 << 20
	maxRecordBytes = 256 << 20
	formatVersion  = 2
)

var errCutShort = errors.New("it is cut short")

// decoder reads fields from a record in memory or from a stream. After the
// first fault it yields zeros, and offset stays at the field that failed.
type decoder struct {
	record []byte

	stream  *bufio.Reader
	sum     hash.Hash32 // of all that the stream has yielded
	scratch []byte

	offset int64
	err    error
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

// take returns n bytes. Those of a stream are good until the next call.
func (d *decoder) take(n int) (b []byte) {
	switch {
	case d.err != nil:
		return nil
	case d.stream != nil:
		d.err = d.fill(n)
		if d.err != nil {
			if errors.Is(d.err, io.EOF) || errors.Is(d.err, io.ErrUnexpectedEOF) {
				d.err = errCutShort
			}
			return nil
		}
		b = d.scratch
		d.sum.Write(b)
	case n > len(d.record):
		d.err = errCutShort
		return nil
	default:
		b, d.record = d.record[:n:n], d.record[n:]
	}
	d.offset += int64(n)
	return b
}

// fill reads n bytes into scratch, which grows only as they arrive.
func (d *decoder) fill(n int) (err error) {
	d.scratch = slices.Grow(d.scratch[:0], 1) // an empty field is not nil
	for have := 0; have < n && err == nil; have = len(d.scratch) {
		step := min(n-have, max(have, 64<<10))
		d.scratch = slices.Grow(d.scratch, step)[:have+step]
		_, err = io.ReadFull(d.stream, d.scratch[have:])
	}
	return err
}

func (d *decoder) bool() bool {
	b := d.take(1)
	return len(b) == 1 && b[0] != 0
}

func (d *decoder) int32() int32 {
	if b := d.take(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

func (d *decoder) int64() int64 {
	if b := d.take(8); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

// count reads a length, which is -1 for null.
func (d *decoder) count() int {
	n := int(d.int32())
	if n < -1 {
		d.fail("%d is not a length", n)
	}
	return n
}

func (d *decoder) buffer() []byte { return d.bufferUpTo(maxFieldBytes) }

func (d *decoder) text() string { return string(d.buffer()) }

func (d *decoder) bufferUpTo(limit int) []byte {
	n := d.count()
	if n > limit {
		d.fail("a field of %d bytes is over the limit of %d: shrink or delete its node in ZooKeeper", n, limit)
	}
	if n < 0 {
		return nil
	}
	return d.take(n)
}

func (d *decoder) acl() wire.ACLList {
	n := d.count()
	start := d.offset
	if n <= 0 {
		return nil // ZooKeeper checks nothing against an empty list
	}
	var entries []wire.ACL
	for ; n > 0 && d.err == nil; n-- {
		entries = append(entries, wire.ACL{Perms: wire.Perm(d.int32()), Scheme: d.text(), ID: d.text()})
		if d.offset-start > maxFieldBytes {
			d.fail("an ACL is over the limit of %d bytes", maxFieldBytes)
		}
	}
	return wire.EncodeACL(entries)
}

// fileHeader reads | magic 4 | version 4 | database id 8 |. ZooKeeper checks only the magic.
func (d *decoder) fileHeader(magic string) {
	b := d.take(fileHeaderBytes)
	if d.err == nil && string(b[:4]) != magic {
		d.offset = 0
		d.fail("it does not start with %s", magic)
	}
}

const fileHeaderBytes = 16
