//go:build !linux

package processtest

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
