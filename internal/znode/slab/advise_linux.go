package slab

import "golang.org/x/sys/unix"

const discardAdvice = unix.MADV_DONTNEED

// preferHugePages saves page faults during a load and TLB misses afterwards.
func preferHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // a hint: refusal only costs speed
}

func avoidHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // a kernel that refuses has no huge pages
}

func populate(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_POPULATE_WRITE) // a hint too, which Linux knows from 5.14 on
}
