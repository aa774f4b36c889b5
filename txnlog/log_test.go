package txnlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
)

const testDir = "/log"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func options(fs vfs.FS) Options {
	// The same seed every time: salts must differ regardless.
	return Options{FS: fs, Dir: testDir, SegmentBytes: 2048, Rand: rand.New(rand.NewPCG(1, 1))}
}

// batchAfter returns three transactions whose bytes depend on their zxids.
func batchAfter(prev int64, size int) txn.Batch {
	return txn.NewBatch(txn.Header{Prev: prev, First: prev + 1, Count: 3}, bytes.Repeat([]byte{byte(prev)}, size))
}

func collect(into *[]txn.Batch) func(txn.Batch) error {
	return func(b txn.Batch) error {
		*into = append(*into, slices.Clone(b))
		return nil
	}
}

func open(t testing.TB, o Options, after int64) (l *Log, replayed []txn.Batch) {
	t.Helper()
	l, err := Open(o, after, collect(&replayed))
	must(t, err)
	return l, replayed
}

// write appends and syncs n batches, one at a time.
func write(t testing.TB, l *Log, n, size int) (written []txn.Batch) {
	t.Helper()
	for range n {
		written = append(written, batchAfter(l.Last(), size))
		must(t, l.Append(written[len(written)-1]))
		must(t, l.Sync())
	}
	return written
}

func same(a, b []txn.Batch) bool {
	return slices.EqualFunc(a, b, func(x, y txn.Batch) bool { return bytes.Equal(x, y) })
}

func isDamage(err error) bool { return errors.As(err, new(*DamageError)) }

func prepare(l *Log) (err error) {
	for more := true; more; {
		more, err = l.Prepare()
	}
	return err
}

// meteredFS counts the bytes read and written.
type meteredFS struct {
	vfs.FS
	read, written int
	beforeSync    func()
}

type meteredFile struct {
	vfs.File
	fs *meteredFS
}

func (m *meteredFS) wrap(f vfs.File, err error) (vfs.File, error) { return meteredFile{f, m}, err }
func (m *meteredFS) Open(name string) (vfs.File, error)           { return m.wrap(m.FS.Open(name)) }
func (m *meteredFS) OpenWrite(name string) (vfs.File, error)      { return m.wrap(m.FS.OpenWrite(name)) }
func (m *meteredFS) Create(name string) (vfs.File, error)         { return m.wrap(m.FS.Create(name)) }

func (f meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.read += len(p)
	return f.File.ReadAt(p, offset)
}

func (f meteredFile) WriteAt(p []byte, offset int64) (int, error) {
	f.fs.written += len(p)
	return f.File.WriteAt(p, offset)
}

func (f meteredFile) Sync() error {
	if f.fs.beforeSync != nil {
		f.fs.beforeSync()
	}
	return f.File.Sync()
}

func TestReadFromEveryZxid(t *testing.T) {
	o := options(vfs.OS{})
	o.Dir, o.SegmentBytes, o.NoSync = t.TempDir(), 100<<10, true
	l, _ := open(t, o, 30)
	written := write(t, l, 100, 3000)
	for range 2 { // the second time, old segments have no index
		for after := int64(30); after <= l.Last(); after++ {
			rest := written[(after-30)/3:]
			for maxBytes, count := range map[int]int{0: 1, 7000: 2, math.MaxInt: 100} {
				if got, err := l.Read(after, maxBytes); err != nil || !same(got, rest[:min(count, len(rest))]) {
					t.Fatalf("Read(%d, %d): %d batches, %v", after, maxBytes, len(got), err)
				}
			}
		}
		if _, err := l.Read(29, 0); !errors.Is(err, ErrPurged) {
			t.Fatalf("reading below the base: %v", err)
		}
		must(t, l.Close())
		if _, err := l.Read(30, 0); !errors.Is(err, ErrClosed) {
			t.Fatalf("reading a closed log: %v", err)
		}
		l, _ = open(t, o, l.Last())
	}
	must(t, l.Close())
}

func TestGroupIsOneWriteAndOneSyncAndUnreadableUntilThen(t *testing.T) {
	mem := vfs.NewMem()
	fs := &meteredFS{FS: mem}
	l, _ := open(t, options(fs), 0)
	written := write(t, l, 1, 10)
	before := mem.Ops()
	for range 5 {
		must(t, l.Append(batchAfter(l.Last(), 10)))
	}
	fs.beforeSync = func() {
		if got, err := l.Read(0, 1<<20); err != nil || !same(got, written) {
			t.Errorf("during the fsync Read gave %d batches, %v", len(got), err)
		}
		must(t, l.Purge(0, 0))
	}
	must(t, l.Sync())
	must(t, l.Sync())
	if ops := mem.Ops() - before; ops != 2 {
		t.Errorf("%d disk operations", ops)
	}
}

func TestDiskTrafficIsProportionalToTheJob(t *testing.T) {
	mem := vfs.NewMem()
	fs := &meteredFS{FS: mem}
	l, _ := open(t, Options{FS: fs, Dir: testDir}, 0)
	for range 10 {
		must(t, prepare(l))
		write(t, l, 1, 100)
	}
	if fs.written > 3<<20 {
		t.Errorf("a quiet log wrote %d bytes", fs.written)
	}
	write(t, l, 7000, 1000)
	fs.read = 0
	if got, err := l.Read(l.Last()-3000, 1); len(got) != 1 || fs.read > 64<<10 {
		t.Errorf("one batch cost %d bytes, %v", fs.read, err)
	}

	fs = &meteredFS{FS: mem.Kill()}
	open(t, Options{FS: fs, Dir: testDir}, l.Last()-3)
	if fs.read > 5<<20 || fs.written > 2000 || fs.written < 1000 {
		t.Errorf("recovery read %d bytes and wrote %d, want the newest segment and its last group", fs.read, fs.written)
	}
}

func TestRecycledSegmentsNeverReplayOldBytes(t *testing.T) {
	fs := vfs.NewMem()
	l, _ := open(t, options(fs), 0)
	// The same zxids and sizes land on the same offsets of the same files.
	for round := range 20 {
		write(t, l, 30, 100)
		must(t, l.Truncate(0))
		want := write(t, l, round+1, 100)
		if !l.prepared {
			t.Fatal("the segment is not a recycled one")
		}
		fs = fs.Kill()
		var got []txn.Batch
		l, got = open(t, options(fs), 0)
		if !same(got, want) {
			t.Fatalf("replayed %d batches, want %d", len(got), len(want))
		}
	}
}

func TestPurgeHonoursBothBounds(t *testing.T) {
	l, _ := open(t, options(vfs.NewMem()), 0)
	write(t, l, 50, 300) // five batches to a segment
	must(t, l.Purge(44, 0))
	if l.Base() != 30 {
		t.Errorf("base %d", l.Base())
	}
	must(t, l.Purge(l.Last(), l.Bytes()-1))
	if l.Base() != 45 {
		t.Errorf("base %d", l.Base())
	}
	must(t, l.Purge(l.Last(), 0))
	if l.Base() != 135 {
		t.Errorf("base %d", l.Base())
	}
}

func TestOnlyTheWritersFailuresStick(t *testing.T) {
	fs := vfs.NewMem()
	l, _ := open(t, options(fs), 0)
	write(t, l, 20, 300)
	fs.FailAfter(1, syscall.ENOSPC)
	if prepare(l) == nil || l.Purge(l.Last(), 0) == nil {
		t.Fatal("no failure reported")
	}
	fs.FailAfter(0, nil)
	must(t, prepare(l))
	must(t, l.Purge(0, 0))
	if segments, _, _ := l.list(); len(segments) != 1 {
		t.Errorf("segments %v remain", segments)
	}
	write(t, l, 1, 10)

	must(t, l.Append(batchAfter(l.Last(), 10)))
	fs.FailAfter(2, syscall.EIO)
	first := l.Sync()
	fs.FailAfter(0, nil)
	for _, err := range []error{first, l.Sync(), l.Append(batchAfter(l.Last(), 1)), l.Truncate(0), l.Close()} {
		if !errors.Is(err, syscall.EIO) {
			t.Errorf("after a failed fsync: %v", err)
		}
	}
}

func TestMisuseIsRefused(t *testing.T) {
	for name, misuse := range map[string]func(*Log) error{
		"gap":         func(l *Log) error { return l.Append(batchAfter(l.Last()+1, 1)) },
		"short batch": func(l *Log) error { return l.Append(txn.Batch{1}) },
		"split batch": func(l *Log) error { return l.Truncate(14) },
		"below base":  func(l *Log) error { return l.Truncate(9) },
	} {
		fs := vfs.NewMem()
		l, _ := open(t, options(fs), 10)
		want := write(t, l, 3, 10)
		if misuse(l) == nil {
			t.Errorf("%s: accepted", name)
		}
		if _, got := open(t, options(fs.Kill()), 10); !same(got, want) {
			t.Errorf("%s: the log changed", name)
		}
	}
}

func TestEraseLeavesOtherFiles(t *testing.T) {
	fs := vfs.NewMem()
	must(t, Erase(fs, testDir))
	l, _ := open(t, options(fs), 0)
	write(t, l, 20, 300)
	must(t, prepare(l))
	must(t, l.Close())
	must(t, vfs.WriteAtomic(fs, testDir+"/snapshot-1", nil))
	must(t, Erase(fs, testDir))
	fs = fs.Crash(rand.New(rand.NewPCG(1, 1)))
	names, _ := fs.List(testDir)
	if exists, err := Exists(fs, testDir); exists || err != nil || len(names) != 1 {
		t.Fatalf("files %q, %v", names, err)
	}
	l, _ = open(t, options(fs), 99)
	if l.Base() != 99 || l.Last() != 99 {
		t.Errorf("new log from %d to %d", l.Base(), l.Last())
	}
}

func TestReadsRaceWithEverythingElse(t *testing.T) {
	l, _ := open(t, options(vfs.NewMem()), 0)
	var committed atomic.Int64
	var others sync.WaitGroup
	others.Go(func() {
		for prepare(l) == nil {
			if err := l.Purge(committed.Load(), 4000); err != nil && !errors.Is(err, ErrClosed) {
				t.Error(err)
			}
		}
	})
	others.Go(func() {
		for {
			after := l.Base()
			batches, err := l.Read(after, 1<<20)
			if errors.Is(err, ErrClosed) {
				return
			} else if err != nil && !errors.Is(err, ErrPurged) {
				t.Error(err)
				return
			}
			// Each batch names the one it was written after, so a mix of an
			// abandoned history and its replacement shows.
			for i, b := range batches {
				if b.Prev() != after || i > 0 && int64(binary.LittleEndian.Uint64(b[txn.HeaderBytes:])) != batches[i-1].Time() {
					t.Errorf("batch %d does not follow its predecessor", b.First())
					return
				}
				after = b.Last()
			}
		}
	})
	stamps := map[int64]int64{}
	for stamp := range int64(4000) {
		body := binary.LittleEndian.AppendUint64(make([]byte, 0, 300), uint64(stamps[l.Last()]))
		must(t, l.Append(txn.NewBatch(txn.Header{Prev: l.Last(), First: l.Last() + 1, Count: 1, Time: stamp}, body[:300])))
		must(t, l.Sync())
		stamps[l.Last()] = stamp
		if stamp%20 == 19 {
			must(t, l.Truncate(l.Last()-7))
			committed.Store(l.Last())
		}
	}
	must(t, l.Close())
	others.Wait()
}

func BenchmarkSync(b *testing.B) {
	for _, c := range []struct {
		name string
		size int
	}{{"200B", 200}, {"200KB", 200_000}} {
		b.Run(c.name, func(b *testing.B) {
			l, _ := open(b, Options{FS: vfs.OS{}, Dir: b.TempDir()}, 0)
			defer l.Close()
			must(b, prepare(l))
			batch := batchAfter(0, c.size)
			b.SetBytes(int64(len(batch)))
			b.ReportAllocs()
			for b.Loop() {
				binary.LittleEndian.PutUint64(batch, uint64(l.Last()))
				binary.LittleEndian.PutUint64(batch[8:], uint64(l.Last()+1))
				if err := errors.Join(l.Append(batch), l.Sync(), l.Purge(l.Last(), 64<<20)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkReplay(b *testing.B) {
	dir := b.TempDir()
	l, _ := open(b, Options{FS: vfs.OS{}, Dir: dir}, 0)
	defer l.Close()
	write(b, l, 320, 200_000)
	b.SetBytes(l.Bytes())
	for b.Loop() {
		must(b, Replay(vfs.OS{}, dir, 0, func(txn.Batch) error { return nil }))
	}
}

// Bytes returns the size of the synced log, without unused space and spares.
func (l *Log) Bytes() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bytesLocked()
}

// Last returns the last zxid appended, synced or not.
func (l *Log) Last() int64 { return l.last }
