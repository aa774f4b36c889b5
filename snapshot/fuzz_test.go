package snapshot

import (
	"bytes"
	"errors"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
	"github.com/paddock/paddock/internal/testkit/statetest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/tree"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// sample returns a file with every kind of block, and their plain bytes by kind.
func sample(f *testing.F, batches int) (whole []byte, plain [endBlock + 1][]byte) {
	fs, s := vfs.NewMem(), &server{TB: f, history: statetest.NewHistory(1), state: state.New()}
	defer s.state.Close()
	s.advance(batches)
	w := Begin(fs, dir, s.state, 0)
	s.advance(3)
	w.Copy(s.state)
	info, err := w.Finish(s.history.Read)
	must(f, err)
	r, err := openReader(fs, dir+info.Name)
	must(f, err)
	must(f, r.each(func(b *block) error {
		plain[b.kind] = append(plain[b.kind], b.plain...)
		return nil
	}))
	whole, err = vfs.ReadFile(fs, dir+info.Name)
	must(f, err)
	return whole, plain
}

// checkRewrite checks that a state that has loaded can be written and loaded again.
func checkRewrite(t *testing.T, loaded *state.State) {
	defer loaded.Close()
	fs := vfs.NewMem()
	info, err := Write(fs, dir, loaded)
	must(t, err)
	again, err := Load(fs, dir+info.Name)
	must(t, err)
	defer again.Close()
	if again.Digest() != loaded.Digest() {
		t.Error("the state differs after it is written again")
	}
}

// FuzzLoad is about the file's structure, as each of its readers sees it.
func FuzzLoad(f *testing.F) {
	whole, _ := sample(f, 3)
	f.Add(whole)
	f.Add(append(whole, 0))
	f.Fuzz(func(t *testing.T, content []byte) {
		fuzztest.LimitAllocation(t, len(content))
		fs := vfs.NewMem()
		must(t, vfs.WriteAtomic(fs, "/input", content))
		_, unsound := Verify(fs, "/input")
		_, membersErr := Members(fs, "/input")
		ignoreNode := func(_, _ []byte, _ wire.ACLList, _ tree.Meta) error { return nil }
		scanErr := Scan(fs, "/input", ignoreNode, func(txn.Batch) error { return nil })
		loaded, err := Load(fs, "/input")
		if err == nil {
			checkRewrite(t, loaded)
			must(t, errors.Join(unsound, membersErr, scanErr))
		}
		// A stream has no size by which to refuse a long block at once, so it allocates for one.
		if !errors.Is(unsound, errCutShort) {
			checkStream(t, content, err == nil)
		}
	})
}

// checkStream checks that content loads from a stream exactly if it does from a file.
func checkStream(t *testing.T, content []byte, loadsFromFile bool) {
	streamed, err := LoadFrom(bytes.NewReader(content), "the stream")
	if err == nil {
		streamed.Close()
	}
	if loadsFromFile != (err == nil) {
		t.Errorf("it loads from a file: %v, but a stream gives %v", loadsFromFile, err)
	}
}

// FuzzBlocks gets past the checksums, the compression and the digest.
func FuzzBlocks(f *testing.F) {
	for _, batches := range []int{3, 40} {
		_, plain := sample(f, batches)
		f.Add(plain[startBlock], plain[nodeBlock], plain[sessionBlock], plain[windowBlock], plain[endBlock])
	}
	f.Fuzz(func(t *testing.T, start, nodes, sessions, window, end []byte) {
		size := len(start) + len(nodes) + len(sessions) + len(window) + len(end)
		fuzztest.LimitAllocation(t, size)
		l := loader{builder: state.NewBuilder(), fileBytes: int64(size)}
		defer l.builder.Close()
		for i, plain := range [][]byte{start, nodes, sessions, window} {
			b := &block{kind: startBlock + blockKind(i), plain: plain}
			if b.decode() != nil || l.use(b) != nil {
				return
			}
		}
		last, err := parseTrailer(end)
		if err != nil {
			return
		}
		built := l.builder.State()
		last.zxid, last.digest, last.nodes = l.zxid, built.Digest(), int64(built.Tree.Len())
		if l.use(&block{kind: endBlock, plain: last.append(nil)}) == nil {
			checkRewrite(t, l.state)
		}
	})
}
