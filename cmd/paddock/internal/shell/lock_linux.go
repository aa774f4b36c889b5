package shell

import "syscall"

// dieWithParent keeps a command from running on, unlocked, after this process is killed.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
