package store

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/snapshot"
)

// flakyDisk fails one operation, counting reads too, and then works again.
type flakyDisk struct {
	vfs.FS
	untilFault int
}

func (d *flakyDisk) try(name string, operation func() error) error {
	d.untilFault--
	if d.untilFault == 0 {
		return &fs.PathError{Op: "use", Path: name, Err: syscall.EIO}
	}
	return operation()
}

func (d *flakyDisk) Open(name string) (f vfs.File, err error) {
	err = d.try(name, func() error { f, err = d.FS.Open(name); return err })
	return flakyFile{f, d, name}, err
}

func (d *flakyDisk) List(dir string) (names []string, err error) {
	err = d.try(dir, func() error { names, err = d.FS.List(dir); return err })
	return names, err
}

func (d *flakyDisk) Remove(name string) error {
	return d.try(name, func() error { return d.FS.Remove(name) })
}

func (d *flakyDisk) Rename(from, to string) error {
	return d.try(from, func() error { return d.FS.Rename(from, to) })
}

type flakyFile struct {
	vfs.File
	disk *flakyDisk
	name string
}

func (f flakyFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.try(f.name, func() error { n, err = f.File.ReadAt(p, offset); return err })
	return n, err
}

func fileNames(t *testing.T, disk vfs.FS) []string {
	data, err := disk.List("/data")
	check(t, err)
	log, err := disk.List("/log")
	check(t, err)
	return slices.Concat(data, log)
}

func withSnapshot(t *testing.T) *vfs.Mem {
	disk := used(t, 3)
	s, r := mustOpen(t, options(disk, 3))
	_, _, err := s.StepSnapshot(func(use func(*state.State)) { use(r.State) })
	check(t, errors.Join(err, s.Close()))
	return disk
}

func halfInstalled(t *testing.T) *vfs.Mem {
	disk := withSnapshot(t)
	s, _ := mustOpen(t, options(disk, 3))
	info, err := snapshot.Write(disk, "/", foreignState(t))
	check(t, err)
	data, err := vfs.ReadFile(disk, "/"+info.Name)
	check(t, errors.Join(err, vfs.WriteAtomic(disk, s.path(incomingName), data), s.saveRecord(record{ownPromise, installing})))
	return disk.Kill()
}

func TestPassingDiskErrorStopsTheStartAndLosesNothing(t *testing.T) {
	for last, before := range map[int64]*vfs.Mem{ownLast: withSnapshot(t), foreignLast: halfInstalled(t)} {
		for n := 1; ; n++ {
			disk := &flakyDisk{before.Kill(), n}
			s, r, err := Open(options(disk, 3))
			if err == nil {
				r.State.Close()
				check(t, s.Close())
			} else if !errors.Is(err, syscall.EIO) {
				t.Errorf("fault %d is reported as %v", n, err)
			}
			if disk.untilFault > 0 {
				break
			}
			_, r = mustOpen(t, options(disk.FS, 3))
			names := fileNames(t, disk.FS)
			if r.History.Last() != last || r.Promise != ownPromise || strings.Contains(strings.Join(names, " "), "damaged") {
				t.Errorf("after fault %d (%v) the log ends at %#x, not %#x, with %+v and %q", n, err, r.History.Last(), last, r.Promise, names)
			}
		}
	}
}

func TestOfflineLoadReportsAPassingDiskError(t *testing.T) {
	before := withSnapshot(t)
	for n := 1; ; n++ {
		disk := &flakyDisk{before.Kill(), n}
		st, _, err := options(disk, 3).Load()
		if err == nil {
			st.Close()
		} else if !errors.Is(err, syscall.EIO) || errors.Is(err, snapshot.ErrDamaged) || strings.Contains(err.Error(), "no Paddock data") {
			t.Errorf("fault %d is reported as %v", n, err)
		}
		if disk.untilFault > 0 {
			return
		}
	}
}

func TestMemberWithAMistypedLogFolderRefusesToStart(t *testing.T) {
	for _, mistyped := range []string{"/lgo", "/data"} {
		disk := withSnapshot(t)
		before, o := fileNames(t, disk), options(disk, 3)
		o.LogDir = mistyped
		if _, _, err := Open(o); !errors.Is(err, ErrLogMissing) || !strings.Contains(err.Error(), "dataLogDir") {
			t.Fatalf("%s gives %v", mistyped, err)
		}
		if after := fileNames(t, disk); !slices.Equal(after, before) {
			t.Errorf("%q became %q", before, after)
		}
		if _, r := mustOpen(t, options(disk, 3)); r.History.Last() != ownLast || r.Promise != ownPromise {
			t.Errorf("the right folder then gives %#x, %+v", r.History.Last(), r.Promise)
		}
	}
}

func TestMemberThatLostItsLogStartsEmptyOnceItsFilesAreMoved(t *testing.T) {
	disk := withSnapshot(t)
	o := options(disk, 3)
	o.LogDir = "/new-disk"
	check(t, errors.Join(disk.Remove("/data/promise"), snapshot.RemoveAll(disk, "/data")))
	if _, r := mustOpen(t, o); r.History.Last() != 0 || r.Promise.Trusted {
		t.Errorf("recovered %#x, %+v", r.History.Last(), r.Promise)
	}
}
