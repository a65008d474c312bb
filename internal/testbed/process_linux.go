package testbed

import "syscall"

// childAttributes keeps a terminal's Ctrl-C from the child, so that the parent
// stops things in order, and lets no child outlive a parent that crashes.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
