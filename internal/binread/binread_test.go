package binread

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"
)

func TestRoundTripAndEveryCut(t *testing.T) {
	b := binary.LittleEndian.AppendUint64([]byte{7}, 1<<60)
	b = binary.AppendVarint(binary.AppendUvarint(b, math.MaxUint64), math.MinInt64)
	b = AppendBytes(AppendBytes(b, []byte{}), []byte("abc"))
	b = AppendNullable(b, nil)
	b = AppendNullable(b, []byte{})
	b = AppendNullable(b, []byte("de"))
	for size := range len(b) + 1 {
		r := New(b[:size])
		same := r.Byte() == 7 && r.Fixed64() == 1<<60 && r.Uvarint() == math.MaxUint64 && r.Varint() == math.MinInt64 &&
			r.Bytes() == nil && string(r.Bytes()) == "abc" && r.Nullable() == nil && r.Nullable() != nil && string(r.Nullable()) == "de"
		if whole := size == len(b); same != whole || r.Failed() == whole || r.Len() != 0 {
			t.Errorf("%d of %d bytes: same %v, failed %v, %d left", size, len(b), same, r.Failed(), r.Len())
		}
	}
}

func TestHugeLengthsFailForGood(t *testing.T) {
	for _, head := range [][]byte{
		binary.AppendUvarint(nil, math.MaxUint64), binary.AppendUvarint(nil, 1<<63+1), {9}, bytes.Repeat([]byte{0xff}, 11),
	} {
		for _, read := range []func(*Reader) []byte{(*Reader).Bytes, (*Reader).Nullable} {
			if r := New(append(head, 1, 2, 3)); read(&r) != nil || !r.Failed() || r.Byte() != 0 {
				t.Errorf("the length %x was accepted", head)
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte{2, 'a', 'b', 1, 0x80, 1})
	f.Fuzz(func(t *testing.T, input []byte) {
		r := New(input)
		first, second := r.Bytes(), r.Nullable()
		if cap(first)+cap(second)+r.Len() > len(input) || r.Failed() && r.Len() > 0 {
			t.Errorf("read %x and %x, with %d bytes left", first, second, r.Len())
		}
	})
}
