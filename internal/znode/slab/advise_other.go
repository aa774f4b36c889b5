//go:build !linux

package slab

import "golang.org/x/sys/unix"

// Outside Linux, MADV_DONTNEED keeps the contents, and so frees nothing.
const discardAdvice = unix.MADV_FREE

func preferHugePages([]byte) {}

func avoidHugePages([]byte) {}

func populate([]byte) {}
