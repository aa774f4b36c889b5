package vfs

import (
	"os"
	"path/filepath"
)

// SameDir reports whether two names of existing folders name the same one.
func SameDir(fs FS, a, b string) bool {
	if _, isOS := fs.(OS); !isOS {
		return filepath.Clean(a) == filepath.Clean(b)
	}
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
