package vfs

import (
	"errors"
	"io/fs"
	"syscall"
)

// Sync skips the timestamps, which would cost a journal commit each time.
// Elsewhere os.File.Sync serves, which is F_FULLFSYNC on macOS.
func (f osFile) Sync() error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}

// availableBytes counts in fragments. Bsize is only the best size for a transfer,
// and some shared and FUSE file systems make it hundreds of times larger.
func availableBytes(stat *syscall.Statfs_t) int64 { return int64(stat.Bavail * uint64(stat.Frsize)) }
