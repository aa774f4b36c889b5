package snapshot

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
)

// largeState has count nodes with 12-byte names and 100 random bytes each.
func largeState(tb testing.TB, count int64) *state.State {
	b := state.NewBuilder()
	must(tb, b.PutNode([]byte("/bench"), nil, nil, tree.Meta{}))
	random, data := rand.NewChaCha8([32]byte{}), make([]byte, 100)
	for i := range count {
		_, _ = random.Read(data)
		meta := tree.Meta{Czxid: i, Mzxid: i, Pzxid: i, Ctime: 1e12 + i/500, Mtime: 1e12 + i/500}
		if err := b.PutNode(fmt.Appendf(nil, "/bench/%012d", i), data, nil, meta); err != nil {
			tb.Fatal(err)
		}
	}
	s, err := b.Finish(count)
	must(tb, err)
	tb.Cleanup(s.Close)
	return s
}

func BenchmarkWriteAMillion(b *testing.B) {
	s, dir := largeState(b, 1e6), b.TempDir()
	for b.Loop() {
		info, err := Write(vfs.OS{}, dir, s)
		must(b, err)
		b.ReportMetric(float64(info.Bytes)/1e6, "file-B/node")
	}
}

func BenchmarkLoadAMillion(b *testing.B) {
	dir := b.TempDir()
	info, err := Write(vfs.OS{}, dir, largeState(b, 1e6))
	must(b, err)
	for b.Loop() {
		s, err := Load(vfs.OS{}, filepath.Join(dir, info.Name))
		must(b, err)
		s.Close()
	}
}

// BenchmarkCopy measures one hold of the read lock.
func BenchmarkCopy(b *testing.B) {
	s := largeState(b, 1e6)
	w := Begin(vfs.NewMem(), dir, s, 0)
	for b.Loop() {
		if w.Copy(s) {
			w.walked, w.cursor = false, nil
		}
		w.plain, w.blocks = w.plain[:0], w.blocks[:0]
	}
}
