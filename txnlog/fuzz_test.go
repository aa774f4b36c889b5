package txnlog

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
)

// resealed returns a segment with every checksum and salt made right.
func resealed(segment []byte) []byte {
	b, le := slices.Clone(segment), binary.LittleEndian
	if len(b) < headerBytes {
		return b
	}
	le.PutUint32(b[headerBytes-4:], checksum(0, b[:headerBytes-4]))
	for at := headerBytes; at+frameBytes <= len(b); {
		f := frame{synced: int64(le.Uint64(b[at+8:])), kind: frameKind(le.Uint32(b[at+16:])), length: le.Uint32(b[at+20:])}
		if f.kind == 0 {
			break
		}
		end := min(at+frameBytes+int(f.length), len(b))
		f.batchCRC = checksum(0, b[at+frameBytes:end])
		f.put(b[at:], le.Uint64(b[12:]), int64(at))
		at = end
	}
	return b
}

func readOffline(fs vfs.FS, dir string) ([]txn.Batch, error) {
	r, _, err := OpenReader(fs, dir)
	if err != nil {
		return nil, err
	}
	return r.Read(0, math.MaxInt32)
}

// FuzzFrames gets past the checksums. Whatever opens must be readable, take a
// further batch, and open again the same.
func FuzzFrames(f *testing.F) {
	small := func(fs vfs.FS) Options {
		o := options(fs)
		o.SegmentBytes = 400
		return o
	}
	fs := vfs.NewMem()
	l, _ := open(f, small(fs), 0)
	write(f, l, 10, 5)
	for i, s := range l.segments {
		data, err := vfs.ReadFile(fs, s.path)
		must(f, err)
		f.Add(data, uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, which uint8) {
		fuzztest.LimitAllocation(t, len(data))
		changed := fs.Kill()
		must(t, vfs.WriteAtomic(changed, l.segments[int(which)%len(l.segments)].path, resealed(data)))
		offline, offlineErr := readOffline(changed, small(changed).Dir)
		var replayed []txn.Batch
		opened, err := Open(small(changed), 0, collect(&replayed))
		if isDamage(err) || errors.Is(err, errVersion) {
			return
		}
		must(t, errors.Join(err, offlineErr))
		if !same(offline, replayed) {
			t.Fatalf("replayed %d batches, but OpenReader gave %d that differ", len(replayed), len(offline))
		}
		read, err := opened.Read(0, math.MaxInt32)
		must(t, err)
		if !same(read, replayed) {
			t.Fatalf("replayed %d batches, and read %d that differ", len(replayed), len(read))
		}
		if _, err := txn.ParseBatch(batchAfter(opened.Last(), 5)); err == nil { // unless the epoch is full
			replayed = append(replayed, write(t, opened, 1, 5)...)
		}
		if _, again := open(t, small(changed.Kill()), 0); !same(again, replayed) {
			t.Fatalf("%d batches came back as %d that differ", len(replayed), len(again))
		}
	})
}

func TestSegmentsThatRunBackwardsAreDamage(t *testing.T) {
	fs := vfs.NewMem()
	l, _ := open(t, options(fs), 0)
	write(t, l, 14, 300)
	newest := l.newest()
	h := newest.header
	h.base = 0
	must(t, vfs.WriteAtomic(fs, newest.path, h.encode()))
	if _, err := Open(options(fs.Kill()), 0, collect(new([]txn.Batch))); !isDamage(err) {
		t.Fatalf("got %v", err)
	}
}
