package bench

import (
	"os"
	"syscall"
)

// childAttributes make a server die with the suite, even when that is killed.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

func syncData(file *os.File) error { return syscall.Fdatasync(int(file.Fd())) }
