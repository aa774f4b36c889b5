package forward

import (
	"bytes"
	"slices"
	"testing"
	"time"
)

func TestSplitHellosKeepsEachKindInOrder(t *testing.T) {
	hello := func(token uint64) []byte { return (&Hello{Token: token, Timeout: time.Second}).Append(nil) }
	writes := func(session int64) []byte {
		record := (&Sender{Session: session, Generation: 1}).Append(nil)
		return AppendEnd(AppendWrite(AppendWrite(record, 1, 0, []byte{KindHello, 0}), 2, 7, nil))
	}
	gotHellos, gotWrites := SplitHellos(slices.Concat(writes(2), hello(2), hello(3), writes(3)), hello(1), writes(1))
	if !bytes.Equal(gotHellos, slices.Concat(hello(1), hello(2), hello(3))) {
		t.Errorf("the hellos are %x", gotHellos)
	}
	if !bytes.Equal(gotWrites, slices.Concat(writes(1), writes(2), writes(3))) {
		t.Errorf("the writes are %x", gotWrites)
	}
}
