//go:build !linux

package vfs

import "syscall"

func availableBytes(stat *syscall.Statfs_t) int64 { return int64(stat.Bavail * uint64(stat.Bsize)) }
