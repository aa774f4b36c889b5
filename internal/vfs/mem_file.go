package vfs

import (
	"io"
	"io/fs"
	"syscall"
)

// inode holds a file twice: as readers see it, and as the disk has it. The two
// differ only in length and within [dirtyFrom, dirtyTo).
type inode struct {
	data, synced       []byte
	dirtyFrom, dirtyTo int
}

func resized(b []byte, size int) []byte {
	if size <= len(b) {
		return b[:size]
	}
	return append(b, make([]byte, size-len(b))...)
}

func (n *inode) touch(from, to int) {
	if n.dirtyFrom == n.dirtyTo {
		n.dirtyFrom, n.dirtyTo = from, to
	} else if from < to {
		n.dirtyFrom, n.dirtyTo = min(n.dirtyFrom, from), max(n.dirtyTo, to)
	}
}

func (n *inode) resize(size int) {
	n.touch(min(size, len(n.data)), max(size, len(n.data)))
	n.data = resized(n.data, size)
}

func (n *inode) sync() {
	n.synced = resized(n.synced, len(n.data))
	if to := min(n.dirtyTo, len(n.data)); n.dirtyFrom < to {
		copy(n.synced[n.dirtyFrom:to], n.data[n.dirtyFrom:to])
	}
	n.dirtyFrom, n.dirtyTo = 0, 0
}

type memFile struct {
	fs       *Mem
	name     string
	node     *inode
	writable bool
	closed   bool
}

func (f *memFile) check(op string, writes bool, offset int64) error {
	var err error
	switch {
	case f.closed:
		err = fs.ErrClosed
	case writes && !f.writable:
		err = fs.ErrPermission
	case offset < 0:
		err = fs.ErrInvalid
	default:
		return nil
	}
	return &fs.PathError{Op: op, Path: f.name, Err: err}
}

func (f *memFile) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.check("read", false, offset); err != nil {
		return 0, err
	}
	n := copy(p, f.node.data[min(offset, int64(len(f.node.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *memFile) WriteAt(p []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.check("write", true, offset); err != nil {
		return 0, err
	}
	growth := offset + int64(len(p)-len(f.node.data))
	if f.fs.capacity != 0 && growth > f.fs.freeBytes() {
		return 0, &fs.PathError{Op: "write", Path: f.name, Err: syscall.ENOSPC}
	}
	err := f.fs.mutate("write", f.name)
	if err != nil {
		if f.fs.ops > f.fs.failAt {
			return 0, err
		}
		p = p[:len(p)/2]
	}
	if len(p) > 0 {
		end := int(offset) + len(p)
		f.node.resize(max(end, len(f.node.data)))
		f.node.touch(int(offset), end)
		copy(f.node.data[offset:], p)
	}
	return len(p), err
}

func (f *memFile) Sync() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.check("sync", false, 0); err != nil {
		return err
	}
	if err := f.fs.mutate("sync", f.name); err != nil {
		return err
	}
	f.node.sync()
	return nil
}

func (f *memFile) Size() (int64, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return int64(len(f.node.data)), f.check("stat", false, 0)
}

func (f *memFile) Truncate(size int64) error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.check("truncate", true, size); err != nil {
		return err
	}
	if err := f.fs.mutate("truncate", f.name); err != nil {
		return err
	}
	f.node.resize(int(size))
	return nil
}

func (f *memFile) Close() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	err := f.check("close", false, 0)
	f.closed = true
	return err
}
