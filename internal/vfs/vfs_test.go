package vfs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBothFileSystemsAgree(t *testing.T) {
	for name, sys := range map[string]FS{"os": OS{}, "mem": NewMem()} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "a", "b")
			x, y := filepath.Join(dir, "x"), filepath.Join(dir, "y")
			must(t, sys.MkdirAll(dir))
			_, openErr := sys.OpenWrite(x)
			_, listErr := sys.List(x)
			for _, err := range []error{openErr, listErr, sys.Remove(x), sys.Rename(x, y), sys.SyncDir(x)} {
				if !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("missing file: %v", err)
				}
			}
			must(t, WriteAtomic(sys, y, []byte("abcdef")))
			must(t, WriteAtomic(sys, x, nil))
			f, err := sys.OpenWrite(y)
			must(t, err)
			must(t, f.Truncate(2))
			_, err = f.WriteAt([]byte("z"), 4)
			must(t, err)
			if n, err := f.ReadAt(make([]byte, 9), 1); n != 4 || !errors.Is(err, io.EOF) {
				t.Errorf("short read: %d, %v", n, err)
			}
			must(t, f.Close())
			if got, err := ReadFile(sys, y); string(got) != "ab\x00\x00z" {
				t.Errorf("contents %q, %v", got, err)
			}
			if names, err := sys.List(dir); !slices.Equal(names, []string{"x", "y"}) {
				t.Errorf("names %q, %v", names, err)
			}
			if free, err := sys.FreeBytes(dir); free <= 0 {
				t.Errorf("free bytes %d, %v", free, err)
			}
			for range 2 {
				lock, err := sys.Lock(dir)
				must(t, err)
				if _, err := sys.Lock(dir); !errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), dir) {
					t.Errorf("second lock: %v", err)
				}
				must(t, lock.Close())
			}
		})
	}
}

func TestCrashKeepsAnySubsetOfUnsyncedSectors(t *testing.T) {
	m := NewMem()
	must(t, WriteAtomic(m, "/f", bytes.Repeat([]byte("o"), 3*sectorBytes)))
	f, err := m.OpenWrite("/f")
	must(t, err)
	_, err = f.WriteAt(bytes.Repeat([]byte("n"), 2*sectorBytes), sectorBytes)
	must(t, err)
	_, err = m.Create("/unsynced")
	must(t, err)

	rng := rand.New(rand.NewPCG(1, 1))
	contents, counts := map[string]bool{}, map[int]bool{}
	for range 100 {
		after := m.Kill().Crash(rng)
		got, err := ReadFile(after, "/f")
		must(t, err)
		contents[string([]byte{got[0], got[sectorBytes], got[2*sectorBytes]})] = true
		names, _ := after.List("/")
		counts[len(names)] = true
	}
	if len(contents) != 4 || !contents["oon"] || !contents["ooo"] || !counts[1] || !counts[2] {
		t.Errorf("contents %v, file counts %v", contents, counts)
	}
}

func TestWriteAtomicLeavesOldOrNew(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	before, after := bytes.Repeat([]byte("o"), 700), bytes.Repeat([]byte("n"), 1500)
	for n := 1; ; n++ {
		m := NewMem()
		must(t, WriteAtomic(m, "/f", before))
		m.FailAfter(n, syscall.ENOSPC)
		failure := WriteAtomic(m, "/f", after)
		for range 50 {
			got, err := ReadFile(m.Crash(rng), "/f")
			if !bytes.Equal(got, after) && (failure == nil || !bytes.Equal(got, before)) {
				t.Fatalf("failing operation %d left %d bytes, %v", n, len(got), err)
			}
		}
		if failure == nil {
			if n != 6 {
				t.Fatalf("%d operations could fail, want 5", n-1)
			}
			return
		}
	}
}
