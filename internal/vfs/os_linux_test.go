package vfs

import (
	"syscall"
	"testing"
)

func TestFreeSpaceIsCountedInFragments(t *testing.T) {
	if got := availableBytes(&syscall.Statfs_t{Bavail: 10, Bsize: 1 << 20, Frsize: 4096}); got != 40960 {
		t.Errorf("ten fragments of 4 KiB are %d bytes", got)
	}
}
