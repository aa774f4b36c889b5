package server_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/vfs"
)

// faultyDisk is the real one, with faults that a test turns on and off.
type faultyDisk struct {
	vfs.OS
	syncsHang, readsHang atomic.Bool
	isShort              atomic.Bool // of the default minFreeDisk
	refusesSnapshots     atomic.Bool
}

func (d *faultyDisk) heal() {
	d.syncsHang.Store(false)
	d.readsHang.Store(false)
}

func (d *faultyDisk) FreeBytes(string) (int64, error) {
	if d.isShort.Load() {
		return 200 << 20, nil
	}
	return 100 << 30, nil
}

func (d *faultyDisk) Create(name string) (vfs.File, error) {
	if d.refusesSnapshots.Load() && strings.Contains(name, "snapshot-") {
		return nil, errors.New("the disk refuses")
	}
	return d.wrap(d.OS.Create(name))
}

func (d *faultyDisk) Open(name string) (vfs.File, error) { return d.wrap(d.OS.Open(name)) }

func (d *faultyDisk) OpenWrite(name string) (vfs.File, error) { return d.wrap(d.OS.OpenWrite(name)) }

func (d *faultyDisk) wrap(f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return faultyFile{f, d}, nil
}

type faultyFile struct {
	vfs.File
	disk *faultyDisk
}

func (f faultyFile) Sync() error {
	hangWhile(&f.disk.syncsHang)
	return f.File.Sync()
}

func (f faultyFile) ReadAt(p []byte, offset int64) (int, error) {
	hangWhile(&f.disk.readsHang)
	return f.File.ReadAt(p, offset)
}

func hangWhile(fault *atomic.Bool) {
	for fault.Load() {
		time.Sleep(10 * time.Millisecond)
	}
}
