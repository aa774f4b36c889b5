package wire

import (
	"errors"
	"math"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

// Zeros are the shortest items of every list, so they win the most memory for their bytes.
func TestAReplyCannotClaimOutsizedLists(t *testing.T) {
	frame := make([]byte, lengthBytes+maxReplyFrameBytes)
	native := func(op Op, n int) []byte { return appendCount([]byte{byte(op), 0}, n) }
	zk := func(n int) []byte { return appendInt32(make([]byte, 16), int32(n)) }
	const room = maxReplyFrameBytes - 100
	for name, c := range map[string]struct {
		protocol Protocol
		due      Op
		head     []byte
	}{
		"native names":         {Native, 0, native(OpGetChildren, room)},
		"native identities":    {Native, 0, native(OpWhoAmI, room/2)},
		"native entries":       {Native, 0, appendCount([]byte{byte(OpStreamEvent), 0, 0}, room/14)},
		"ZooKeeper names":      {ZooKeeper, OpGetChildren, zk(room / 4)},
		"ZooKeeper identities": {ZooKeeper, OpWhoAmI, zk(room / 8)},
		"ZooKeeper ACL":        {ZooKeeper, OpGetACL, zk(room / 12)},
	} {
		clear(frame[:100])
		copy(closeFrame(frame, 0)[lengthBytes:], c.head)
		d, allocated := ReplyDecoder{Protocol: c.protocol}, fuzztest.CountAllocation()
		if _, err := d.Decode(frame, c.due, new(Reply)); !errors.Is(err, ErrProtocol) || allocated() > 16<<20 {
			t.Errorf("%s: got %v after allocating %d MiB", name, err, allocated()>>20)
		}
	}
}

func TestTheListsOfOneReplyShareALimit(t *testing.T) {
	const results, names = 64, 1 << 18
	body := appendCount([]byte{byte(OpMultiRead), 0}, results)
	for range results {
		body = append(appendCount(append(body, byte(OpGetChildren), 0), names), make([]byte, names)...)
	}
	allocated := fuzztest.CountAllocation()
	if err := DecodeReplyBody(body, new(Reply)); err == nil || allocated() > 5*MaxReplyBytes {
		t.Errorf("got %v after allocating %d MiB", err, allocated()>>20)
	}
}

// A server counts four bytes beside each name, and distinct names by the million have at least three.
func TestTheWidestListingDecodes(t *testing.T) {
	const names = MaxReplyBytes / (4 + 3)
	body := appendCount([]byte{byte(OpGetChildren), 0}, names)
	var r Reply
	if err := DecodeReplyBody(append(body, make([]byte, names)...), &r); err != nil || len(r.Names) != names {
		t.Errorf("got %d names, and %v", len(r.Names), err)
	}
}

func TestResetKeepsNoLongListsOfEarlierResults(t *testing.T) {
	var r Reply
	for results := 100; results > 0; results-- {
		for range results {
			r.AddResult(OpGetChildren)
		}
		r.Results[results-1].Names = make([][]byte, 10_000)
		r.Reset(OpMultiRead)
	}
	for i, result := range r.Results[:cap(r.Results)] {
		if cap(result.Names) > keptResultNames {
			t.Fatalf("result %d keeps room for %d names", i, cap(result.Names))
		}
	}
}

func TestACountIsNeverNegative(t *testing.T) {
	var r Reply
	for count, want := range map[int]error{math.MaxInt32: nil, math.MaxInt32 + 1: ErrMarshalling} {
		if err := DecodeReplyBody(appendCount([]byte{byte(OpDeleteTree), 0}, count), &r); !errors.Is(err, want) {
			t.Errorf("a count of %d gave %d, and %v", count, r.Count, err)
		}
	}
}
