package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock/paddock/internal/testkit/statetest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
)

const dir = "/"

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// server is a state that follows a random history.
type server struct {
	testing.TB
	history *statetest.History
	state   *state.State
	rng     *rand.Rand
}

func newServer(tb testing.TB, seed uint64) *server {
	s := &server{tb, statetest.NewHistory(seed), state.New(), rand.New(rand.NewPCG(seed, 2))}
	tb.Cleanup(s.state.Close)
	s.advance(40)
	return s
}

func (s *server) advance(batches int) {
	for range batches {
		must(s, s.state.ApplyBatch(s.history.Next()))
	}
}

// walk copies the tree in tiny chunks, with writes between them.
func (s *server) walk(fs vfs.FS) *Writer {
	w := Begin(fs, dir, s.state, 1+s.rng.IntN(400))
	for s.advance(s.rng.IntN(2)); !w.Copy(s.state) && w.Flush() == nil; {
		s.advance(s.rng.IntN(8))
	}
	return w
}

func (s *server) snapshot(fs vfs.FS) Info {
	s.advance(1)
	info, err := s.walk(fs).Finish(s.history.Read)
	must(s, err)
	return info
}

// recover loads the newest snapshot, applies the rest of the log and checks the result. It returns that snapshot.
func (s *server) recover(fs vfs.FS) Info {
	s.Helper()
	loaded, err := LoadNewest(fs, dir, slog.New(slog.DiscardHandler))
	must(s, err)
	defer loaded.Close()
	all, err := List(fs, dir)
	must(s, err)
	var used Info
	if len(all) > 0 {
		used = all[0]
	}
	if loaded.Zxid != used.Zxid {
		s.Fatalf("loaded zxid %#x, but the newest snapshot that is left is %+v", loaded.Zxid, used)
	}
	for loaded.Zxid < s.state.Zxid {
		batches, _ := s.history.Read(loaded.Zxid, 0)
		must(s, loaded.ApplyBatch(batches[0]))
	}
	must(s, s.history.Check(loaded))
	return used
}

func names(tb testing.TB, fs vfs.FS) []string {
	all, err := fs.List(dir)
	must(tb, err)
	return all
}

func TestFuzzySnapshotIsTheStateAtItsEnd(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			s, fs := newServer(t, seed), vfs.NewMem()
			for range 3 {
				w := s.walk(fs)
				end := s.state.Zxid
				s.advance(s.rng.IntN(3))
				info, err := w.Finish(s.history.Read)
				must(t, err)
				if used := s.recover(fs); used != info || info.Zxid != end {
					t.Fatalf("wrote %+v and loaded %+v; the walk ended at %d", info, used, end)
				}
			}
		})
	}
}

func TestCrashAtEveryOperation(t *testing.T) {
	for seed := range uint64(4) {
		for n, done := 1, false; !done; n++ {
			s, fs := newServer(t, seed), vfs.NewMem()
			durable := s.snapshot(fs)
			fs.FailAfter(n, syscall.ENOSPC)
			info, err := s.walk(fs).Finish(s.history.Read)
			if err == nil {
				durable = info
				_, err = Retain(fs, dir, 1)
			}
			done = err == nil
			if !done && !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("operation %d failed as %v", n, err)
			}
			for _, after := range []*vfs.Mem{fs.Kill(), fs.Crash(s.rng), fs.Crash(s.rng), fs.Crash(s.rng)} {
				must(t, RemoveTemporary(after, dir))
				if used := s.recover(after); used.Zxid < durable.Zxid {
					t.Fatalf("seed %d, operation %d: loaded %+v, but %+v was durable", seed, n, used, durable)
				}
				if all := names(t, after); strings.Contains(strings.Join(all, " "), ".") {
					t.Fatalf("seed %d, operation %d: the folder holds %q", seed, n, all)
				}
			}
		}
	}
}

func TestEveryFlipAndCutIsNoticed(t *testing.T) {
	fs := vfs.NewMem()
	sound, err := vfs.ReadFile(fs, dir+newServer(t, 1).snapshot(fs).Name)
	must(t, err)
	refuse := func(what string, content []byte) {
		fs := vfs.NewMem()
		must(t, vfs.WriteAtomic(fs, "/copy", content))
		_, verifyErr := Verify(fs, "/copy")
		_, loadErr := Load(fs, "/copy")
		for _, err := range []error{verifyErr, loadErr} {
			if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "/copy is damaged at offset") {
				t.Fatalf("%s gave %v", what, err)
			}
		}
	}
	for i := range sound {
		flipped := bytes.Clone(sound)
		flipped[i] ^= 1 << (i % 8)
		refuse(fmt.Sprint("a flip at ", i), flipped)
		refuse(fmt.Sprint("a cut at ", i), sound[:i])
	}
	refuse("a stray byte", append(sound, 0))
}

func TestWrongWindowFailsTheDigest(t *testing.T) {
	s, fs := newServer(t, 1), vfs.NewMem()
	info, err := s.walk(fs).Finish(func(after int64, _ int) ([]txn.Batch, error) {
		batches, err := s.history.Read(after, 0)
		b := batches[0]
		header := txn.Header{Prev: b.Prev(), First: b.First(), Count: b.Count(), Time: b.Time() + 1}
		return []txn.Batch{txn.NewBatch(header, b[txn.HeaderBytes:])}, err
	})
	must(t, err)
	if _, err := Load(fs, dir+info.Name); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "digest") {
		t.Errorf("got %v", err)
	}
}

func TestUnfinishedWritersLeaveNothing(t *testing.T) {
	s, fs := newServer(t, 1), vfs.NewMem()
	s.walk(fs).Abort()
	for label, read := range map[string]func(int64, int) ([]txn.Batch, error){
		"fails": func(int64, int) ([]txn.Batch, error) { return nil, syscall.EIO },
		"ends":  func(int64, int) ([]txn.Batch, error) { return nil, nil },
		"skips": func(after int64, _ int) ([]txn.Batch, error) { return s.history.Read(after+3, 0) },
	} {
		if _, err := s.walk(fs).Finish(read); err == nil {
			t.Errorf("a log that %s was accepted", label)
		}
	}
	if all := names(t, fs); len(all) > 0 {
		t.Errorf("the folder holds %q", all)
	}
}

func TestFallbackAndRetention(t *testing.T) {
	s, fs := newServer(t, 2), vfs.NewMem()
	if used := s.recover(fs); used != (Info{}) {
		t.Fatalf("an empty folder gave %+v", used)
	}
	s.snapshot(fs)
	second, third, newest := s.snapshot(fs), s.snapshot(fs), s.snapshot(fs)
	must(t, fs.FlipByte(dir+newest.Name, newest.Bytes/2))
	if used := s.recover(fs); used != third {
		t.Fatalf("fell back to %+v, want %+v", used, third)
	}
	oldest, err := Retain(fs, dir, 2)
	must(t, err)
	want := []string{second.Name, third.Name, newest.Name + damagedSuffix}
	if oldest != second || !slices.Equal(names(t, fs), want) {
		t.Fatalf("retention left %q and returned %+v", names(t, fs), oldest)
	}

	must(t, fs.FlipByte(dir+second.Name, 0))
	must(t, fs.FlipByte(dir+third.Name, third.Bytes-1))
	if _, err := LoadNewest(fs, dir, slog.New(slog.DiscardHandler)); !errors.Is(err, ErrDamaged) || !slices.Equal(names(t, fs), want) {
		t.Fatalf("with none sound: %v, and the folder holds %q", err, names(t, fs))
	}

	must(t, RemoveAll(fs, dir))
	if all := names(t, fs.Crash(s.rng)); !slices.Equal(all, want[2:]) {
		t.Errorf("RemoveAll left %q", all)
	}
}

func TestNewerFormatStopsTheLoad(t *testing.T) {
	s, fs := newServer(t, 3), vfs.NewMem()
	info := s.snapshot(fs)
	must(t, vfs.WriteAtomic(fs, dir+FileName(info.Zxid+1), appendFileHeader(nil, formatVersion+1)))
	if _, err := LoadNewest(fs, dir, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("got %v", err)
	}
}

func TestLargeFileLoadsInParallel(t *testing.T) {
	s, fs := largeState(t, 60000), vfs.NewMem()
	info, err := Write(fs, dir, s)
	must(t, err)
	loaded, err := Load(fs, dir+info.Name)
	must(t, err)
	defer loaded.Close()
	if info.Bytes < parallelBytes || loaded.Digest() != s.Digest() {
		t.Errorf("%d bytes loaded with digest %x, want %x", info.Bytes, loaded.Digest(), s.Digest())
	}
	must(t, fs.FlipByte(dir+info.Name, info.Bytes/2))
	if _, err := Load(fs, dir+info.Name); !errors.Is(err, ErrDamaged) {
		t.Errorf("a flipped byte gave %v", err)
	}
}
