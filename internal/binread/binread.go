// Package binread reads the numbers and byte strings of Paddock's formats and protocols.
//
// A Reader never panics or allocates. After the first short or malformed field
// it yields zeros, so a caller reads a whole record and checks Failed once.
// Byte strings alias the input.
package binread

import (
	"encoding/binary"
	"math/bits"
)

// Reader consumes fields from a record. It moves an offset, which costs less than moving a slice.
type Reader struct {
	b      []byte
	at     int
	failed bool
}

// New returns a reader of b.
func New(b []byte) Reader { return Reader{b: b} }

// Reset starts on b. In a hot function it beats assigning New, whose copy stalls the processor.
func (r *Reader) Reset(b []byte) {
	r.b = b
	r.at = 0
	r.failed = false
}

// Fail marks the record as malformed.
func (r *Reader) Fail() { *r = Reader{failed: true} }

// Failed reports whether any field was malformed.
func (r *Reader) Failed() bool { return r.failed }

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.b) - r.at }

// Rest returns the unread bytes, and leaves them unread.
func (r *Reader) Rest() []byte { return r.b[r.at:] }

// Take reads n bytes.
func (r *Reader) Take(n int) []byte {
	if uint(n) > uint(r.Len()) {
		r.Fail()
		return nil
	}
	r.at += n
	return r.b[r.at-n : r.at : r.at]
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if at := r.at; uint(at) < uint(len(r.b)) {
		r.at++
		return r.b[at]
	}
	r.Fail()
	return 0
}

// Fixed64 reads eight bytes, little-endian.
func (r *Reader) Fixed64() uint64 {
	if r.Len() < 8 {
		r.Fail()
		return 0
	}
	r.at += 8
	return binary.LittleEndian.Uint64(r.b[r.at-8 : r.at])
}

// Int32 reads four bytes, big-endian, as ZooKeeper writes them.
func (r *Reader) Int32() int32 {
	if r.Len() < 4 {
		r.Fail()
		return 0
	}
	r.at += 4
	return int32(binary.BigEndian.Uint32(r.b[r.at-4 : r.at]))
}

// Int64 reads eight bytes, big-endian, as ZooKeeper writes them.
func (r *Reader) Int64() int64 { return int64(bits.ReverseBytes64(r.Fixed64())) }

// Uvarint reads an unsigned varint. It is short enough to be inlined, which binary.Uvarint is not.
func (r *Reader) Uvarint() (v uint64) {
	for shift := uint(0); ; shift += 7 {
		if uint(r.at) >= uint(len(r.b)) || shift == 63 && r.b[r.at] > 1 {
			r.Fail()
			return 0
		}
		c := uint64(r.b[r.at])
		r.at++
		v |= c & 0x7f << (shift & 63)
		if c < 0x80 {
			return v
		}
	}
}

// Varint reads a zigzag varint.
func (r *Reader) Varint() int64 {
	v := r.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Count reads a number of items, each of which takes at least a byte.
func (r *Reader) Count() int {
	n := r.Uvarint()
	if n > uint64(r.Len()) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads what AppendBytes wrote. An empty string is nil.
func (r *Reader) Bytes() []byte {
	if n := r.Count(); n > 0 {
		return r.Take(n)
	}
	return nil
}

// Nullable reads what AppendNullable wrote.
func (r *Reader) Nullable() []byte {
	if n := r.Uvarint(); n > 0 {
		return r.Take(int(n - 1))
	}
	return nil
}

// AppendBytes appends s after its length.
func AppendBytes(b, s []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// AppendNullable appends s so that nil and empty stay distinct.
func AppendNullable(b, s []byte) []byte {
	if s == nil {
		return append(b, 0)
	}
	return append(binary.AppendUvarint(b, uint64(len(s))+1), s...)
}
