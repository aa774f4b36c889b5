package wire

import (
	"errors"
	"testing"
)

func TestOutsizedReplyFrameIsRefusedByItsLength(t *testing.T) {
	for _, protocol := range []Protocol{Native, ZooKeeper} {
		for length, want := range map[int32]error{128 << 20: nil, 128<<20 + 1: ErrProtocol, -1: ErrProtocol} {
			d := ReplyDecoder{Protocol: protocol}
			if n, err := d.Decode(appendInt32(nil, length), OpGetData, new(Reply)); n != 0 || !errors.Is(err, want) {
				t.Errorf("%v, a length of %d: got %d, %v; want %v", protocol, length, n, err, want)
			}
		}
	}
}
