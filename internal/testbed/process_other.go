//go:build !linux

package testbed

import "syscall"

// childAttributes leaves the child in its parent's process group: without
// Linux's parent-death signal, Ctrl-C has to reach it directly.
func childAttributes() *syscall.SysProcAttr { return nil }
