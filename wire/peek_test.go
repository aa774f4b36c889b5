package wire

import (
	"slices"
	"testing"
)

func TestPeekReadsNamesTheWholeReadsAhead(t *testing.T) {
	for _, protocol := range []Protocol{ZooKeeper, Native} {
		encoder, codec := RequestEncoder{Protocol: protocol}, ServerCodec{Protocol: protocol, MaxRequestBytes: 100}
		var b []byte
		for i, op := range []Op{OpPing, OpGetData, OpDelete, OpExists, OpGetData} {
			b = encoder.Append(b, &Request{ID: int64(i + 1), Op: op, Path: []byte{'/', 'a' + byte(i)}})
		}
		encoder.Seal(b)
		n, _, _ := codec.Decode(b, new(Request))
		var paths []string
		seen := codec.PeekReads(b[n:len(b)-1], 10, func(path []byte) { paths = append(paths, string(path)) })
		if seen != 3 || !slices.Equal(paths, []string{"/b", "/d"}) {
			t.Errorf("%v: saw %d requests, and the paths %q", protocol, seen, paths)
		}
	}
}
