//go:build !linux

package shell

import "syscall"

// dieWithParent has nothing to set: only Linux offers this.
func dieWithParent(*syscall.SysProcAttr) {}
