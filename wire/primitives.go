package wire

import (
	"encoding/binary"

	"github.com/paddock/paddock/internal/binread"
)

// reader consumes the fields of one message, in either protocol.
type reader struct {
	binread.Reader
	listBytes int // the memory that the message's lists have claimed
}

func newReader(b []byte) reader { return reader{Reader: binread.New(b)} }

// text reads a native string. Unlike Bytes, it gives an empty one as empty, not nil.
func (r *reader) text() []byte { return r.Take(r.Count()) }

func (r *reader) zkBytes() []byte {
	n := r.Int32()
	if n == -1 {
		return nil
	}
	return r.Take(int(n))
}

func appendInt32(b []byte, v int32) []byte { return binary.BigEndian.AppendUint32(b, uint32(v)) }

func appendInt64(b []byte, v int64) []byte { return binary.BigEndian.AppendUint64(b, uint64(v)) }

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendCount(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

func appendZKString(b, text []byte) []byte { return append(appendInt32(b, int32(len(text))), text...) }

func appendZKBuffer(b, data []byte) []byte {
	if data == nil {
		return appendInt32(b, -1)
	}
	return appendZKString(b, data)
}

func (r *reader) varint32() int32 {
	v := r.Varint()
	if v != int64(int32(v)) {
		r.Fail()
	}
	return int32(v)
}

func (r *reader) uvarint32() uint32 {
	v := r.Uvarint()
	if v != uint64(uint32(v)) {
		r.Fail()
	}
	return uint32(v)
}
