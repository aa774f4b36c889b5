//go:build !linux

package bench

import (
	"os"
	"syscall"
)

// childAttributes cannot cover a kill -9 of the suite here.
func childAttributes() *syscall.SysProcAttr { return nil }

func syncData(file *os.File) error { return file.Sync() }
