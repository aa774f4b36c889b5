package txnlog

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/txn"
)

// model is what a crash may leave: a prefix of batches, at least durable long.
type model struct {
	batches  []txn.Batch
	durable  int
	snapshot int
	epoch    uint32
}

func (m *model) zxidAt(count int) int64 {
	if count == 0 {
		return 0
	}
	return m.batches[count-1].Last()
}

// run applies random operations until one fails.
func (m *model) run(l *Log, rng *rand.Rand, steps int) (err error) {
	for ; steps > 0 && err == nil; steps-- {
		switch op := rng.IntN(20); {
		case op < 10:
			h := txn.Header{Prev: l.Last(), First: l.Last() + 1, Count: 1 + rng.IntN(3), Time: rng.Int64()}
			if op == 0 {
				m.epoch++
				h.First = txn.FirstZxid(m.epoch)
			}
			body := make([]byte, rng.IntN(900))
			for i := range body {
				body[i] = byte(h.Time>>(i%56)) | 1
			}
			m.batches = append(m.batches, txn.NewBatch(h, body))
			err = l.Append(m.batches[len(m.batches)-1])
		case op < 16:
			err = l.Sync()
			if err == nil && !l.noSync {
				m.durable = len(m.batches)
			}
		case op == 16:
			keep := m.snapshot + rng.IntN(len(m.batches)-m.snapshot+1)
			m.durable = min(m.durable, keep)
			err = l.Truncate(m.zxidAt(keep))
			if err == nil {
				m.batches, m.durable = m.batches[:keep], keep
			}
		case op == 17:
			err = prepare(l)
		default:
			m.snapshot += rng.IntN(m.durable - m.snapshot + 1)
			err = l.Purge(m.zxidAt(m.snapshot), 0)
		}
	}
	return err
}

// recover opens the log and, if that succeeds, holds it to the model and adopts
// what it found.
func (m *model) recover(t *testing.T, o Options) (*Log, error) {
	t.Helper()
	var got []txn.Batch
	l, err := Open(o, m.zxidAt(m.snapshot), collect(&got))
	if errors.Is(err, syscall.ENOSPC) {
		return nil, err
	}
	must(t, err)
	count := m.snapshot + len(got)
	if count < m.durable || count > len(m.batches) || !same(got, m.batches[m.snapshot:count]) || l.Last() != m.zxidAt(count) {
		t.Fatalf("recovered %d batches, want a prefix of %d to %d", count, m.durable, len(m.batches))
	}
	m.batches, m.durable = slices.Clone(m.batches[:count]), count

	var scanned []txn.Batch
	must(t, Scan(o.FS, o.Dir, func(_ string, _ int64, b txn.Batch) error { return collect(&scanned)(b) }))
	read, err := l.Read(l.Base(), 1<<30)
	if err != nil || len(read) < len(got) || !same(read, scanned) || !same(read, m.batches[count-len(read):]) {
		t.Fatalf("read %d batches and scanned %d, %v", len(read), len(scanned), err)
	}
	return l, nil
}

func TestCrashAtEveryOperation(t *testing.T) {
	for seed := range uint64(8) {
		faults := rand.New(rand.NewPCG(seed, 0))
		on := func(fs vfs.FS) Options {
			o := options(fs)
			o.NoSync = seed%4 == 3
			return o
		}
		for n, failed := 1, true; failed; n++ {
			fs, m := vfs.NewMem(), model{}
			fs.FailAfter(n, syscall.ENOSPC)
			l, err := m.recover(t, on(fs))
			if err == nil {
				err = m.run(l, rand.New(rand.NewPCG(seed, 1)), 100)
				if err == nil {
					err = l.Close()
				}
				if exists, _ := Exists(fs.Crash(faults), testDir); !exists {
					t.Fatalf("seed %d, operation %d: no log is left", seed, n)
				}
			}
			failed = err != nil
			if failed && !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("seed %d, operation %d: %v", seed, n, err)
			}
			for _, stopped := range []*vfs.Mem{fs.Crash(faults), fs.Kill()} {
				interruptRecovery(t, m, stopped, on, faults)
			}
		}
	}
}

// interruptRecovery cuts the power at every operation of a recovery and after
// it, and checks that the log recovers and goes on working.
func interruptRecovery(t *testing.T, before model, stopped *vfs.Mem, on func(vfs.FS) Options, rng *rand.Rand) {
	for n, failed := 1, true; failed; n++ {
		fs, m := stopped.Kill(), before
		fs.FailAfter(n, syscall.ENOSPC)
		_, err := m.recover(t, on(fs))
		failed = err != nil
		fs = fs.Crash(rng)
		l, err := m.recover(t, on(fs))
		must(t, err)
		if !failed {
			must(t, m.run(l, rng, 10))
			_, err = m.recover(t, on(fs.Crash(rng)))
			must(t, err)
		}
	}
}

func openForDoubt(fs vfs.FS, got *[]txn.Batch) (inDoubt bool, err error) {
	o := options(fs)
	o.OnDoubt = func() error {
		inDoubt = true
		return nil
	}
	_, err = Open(o, 0, collect(got))
	return inDoubt, err
}

// A full disk leaves such a write, and may do so on every server at once.
func TestWriteThatTheFileCutsShortRaisesNoDoubt(t *testing.T) {
	fs := vfs.NewMem()
	l, _ := open(t, options(fs), 0)
	written := write(t, l, 2, 300)
	s := l.newest()
	data, err := vfs.ReadFile(fs, s.path)
	must(t, err)
	for end := s.end - frameBytes - int64(len(written[1])); end < s.end; end++ {
		short := fs.Kill()
		must(t, vfs.WriteAtomic(short, s.path, data[:end]))
		var got []txn.Batch
		if inDoubt, err := openForDoubt(short, &got); inDoubt || err != nil || !same(got, written[:1]) {
			t.Fatalf("a file of %d bytes gives %d batches, in doubt %v, %v", end, len(got), inDoubt, err)
		}
	}
}

func TestEveryFlippedByteIsNoticed(t *testing.T) {
	for _, closed := range []bool{false, true} {
		fs := vfs.NewMem()
		l, _ := open(t, options(fs), 0)
		written := write(t, l, 13, 300)
		if closed {
			must(t, l.Close())
		}
		lastGroup := l.newest().end - frameBytes - int64(len(written[12]))
		for _, s := range l.segments {
			for offset := range s.end {
				damaged := fs.Kill()
				must(t, damaged.FlipByte(s.path, offset))
				var got []txn.Batch
				inDoubt, err := openForDoubt(damaged, &got)
				if !closed && s == l.newest() && offset >= lastGroup {
					// Nothing later vouches for it, so it looks like a tear.
					if err != nil || !same(got, written[:12]) || !inDoubt {
						t.Fatalf("offset %d: %d batches, in doubt %v, %v", offset, len(got), inDoubt, err)
					}
					continue
				}
				var damage *DamageError
				if !errors.As(err, &damage) || damage.File != s.path || damage.Offset > offset || offset-damage.Offset >= 400 {
					t.Fatalf("%s, offset %d: %v", s.path, offset, err)
				}
				if damaged.Ops() > 1 {
					t.Fatal("recovery changed a damaged log")
				}
			}
		}
	}
}

func TestLogMustLeadFromTheSnapshot(t *testing.T) {
	fs := vfs.NewMem()
	l, _ := open(t, options(fs), 30)
	written := write(t, l, 20, 300)
	for _, after := range []int64{27, 31, l.Last() + 1} {
		if _, err := Open(options(fs.Kill()), after, collect(new([]txn.Batch))); !isDamage(err) {
			t.Errorf("opening after %d: %v", after, err)
		}
	}
	for _, s := range l.segments {
		damaged := fs.Kill()
		must(t, damaged.Remove(s.path))
		if _, err := Open(options(damaged), 30, collect(new([]txn.Batch))); !isDamage(err) {
			t.Errorf("without %s: %v", s.path, err)
		}
	}

	// A gap that the snapshot covers stops verification, but not the server.
	must(t, fs.Remove(l.segments[1].path))
	before := fs.Ops()
	if err := Scan(fs, testDir, func(string, int64, txn.Batch) error { return nil }); !isDamage(err) {
		t.Errorf("scanning across a gap: %v", err)
	}
	var got []txn.Batch
	if err := Replay(fs, testDir, 63, collect(&got)); err != nil || !same(got, written[11:]) || fs.Ops() != before {
		t.Errorf("replayed %d batches in %d disk changes, %v", len(got), fs.Ops()-before, err)
	}
	l, got = open(t, options(fs), 63)
	if !same(got, written[11:]) || l.Base() != 60 {
		t.Errorf("replayed %d batches from base %d", len(got), l.Base())
	}
}

func TestNewerFormatIsNotDamage(t *testing.T) {
	fs := vfs.NewMem()
	l, _ := open(t, options(fs), 0)
	b := l.newest().encode()
	b[8]++
	binary.LittleEndian.PutUint32(b[52:], checksum(0, b[:52]))
	must(t, vfs.WriteAtomic(fs, l.newest().path, b))
	if _, err := Open(options(fs), 0, nil); !errors.Is(err, errVersion) || isDamage(err) {
		t.Fatal(err)
	}
}

func FuzzRecover(f *testing.F) {
	fs := vfs.NewMem()
	l, _ := open(f, options(fs), 0)
	written := write(f, l, 8, 300)
	for i, s := range l.segments {
		data, err := vfs.ReadFile(fs, s.path)
		must(f, err)
		f.Add(data, uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, which uint8) {
		fuzztest.LimitAllocation(t, len(data))
		damaged := fs.Kill()
		must(t, vfs.WriteAtomic(damaged, l.segments[which%2].path, data))
		var got []txn.Batch
		_, err := Open(options(damaged), 0, collect(&got))
		if err != nil && !isDamage(err) && !errors.Is(err, errVersion) {
			t.Fatal(err)
		}
		if len(got) > len(written) || !same(got, written[:len(got)]) {
			t.Fatal("replayed a batch that was never written")
		}
	})
}
