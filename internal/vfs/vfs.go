// Package vfs is the file system as the storage code sees it: the real one, and
// one in memory that loses what a power cut would lose.
//
// A file's contents are durable after File.Sync. Its name (creation, rename,
// removal) is durable after FS.SyncDir. Errors for missing files match
// fs.ErrNotExist.
package vfs

import (
	"errors"
	"io"
	"path/filepath"
)

// ErrLocked reports a folder that another server holds.
var ErrLocked = errors.New("folder is in use by another server")

// FS is a file system. It is safe for concurrent use.
type FS interface {
	// Create opens an empty private file for reading and writing, truncating
	// any file of that name.
	Create(name string) (File, error)
	// Open opens a file for reading.
	Open(name string) (File, error)
	// OpenWrite opens an existing file for reading and writing.
	OpenWrite(name string) (File, error)
	Remove(name string) error
	// Rename atomically replaces to. Both names are in one folder.
	Rename(from, to string) error
	// List returns the sorted names in dir.
	List(dir string) ([]string, error)
	// MkdirAll durably creates a private folder and its missing parents.
	MkdirAll(dir string) error
	SyncDir(dir string) error
	// Lock claims dir until the result is closed or the process ends. A second
	// claim, from this process too, fails with ErrLocked.
	Lock(dir string) (io.Closer, error)
	// FreeBytes returns the space left on the volume that holds dir.
	FreeBytes(dir string) (int64, error)
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Sync makes the contents and the size durable.
	Sync() error
	Size() (int64, error)
	Truncate(size int64) error
}

// ReadFile returns the contents of a file.
func ReadFile(fs FS, name string) ([]byte, error) {
	f, err := fs.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	n, err := f.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data[:n], nil
}

// WriteAtomic durably replaces a file, by way of name+".tmp". A crash leaves
// the old contents or the new.
func WriteAtomic(fs FS, name string, data []byte) error {
	temp := name + ".tmp"
	f, err := fs.Create(temp)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, 0)
	if err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := fs.Rename(temp, name); err != nil {
		return err
	}
	return fs.SyncDir(filepath.Dir(name))
}
