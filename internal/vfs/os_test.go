package vfs

import (
	"syscall"
	"testing"
)

// A child process holds copies of all descriptors between its fork and its exec.
func TestUnlockHoldsThoughTheDescriptorHasACopy(t *testing.T) {
	dir := t.TempDir()
	lock, err := OS{}.Lock(dir)
	if err != nil {
		t.Fatal(err)
	}
	copied, err := syscall.Dup(int(lock.(interface{ Fd() uintptr }).Fd()))
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(copied)
	if err := lock.Close(); err != nil {
		t.Fatal(err)
	}
	lock, err = (OS{}).Lock(dir)
	if err != nil {
		t.Fatal(err)
	}
	lock.Close()
}
