package render

import (
	"fmt"
	"os"
	"syscall"
)

// executable names the running program even once an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// confine lets the address space grow by no more than limit, so that the kernel
// refuses an allocation before a page of it is touched. RLIMIT_DATA would not:
// Go reserves a range and then maps over it, which Linux doesn't count as growth.
func confine(limit int64) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return fmt.Errorf("reading /proc/self/statm: %w", err)
	}
	var space syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &space); err != nil {
		return err
	}
	space.Cur = min(space.Cur, pages*uint64(os.Getpagesize())+uint64(limit))

	// If the container runs out of memory first, the kernel should pick a worker
	// and not the server. Some sandboxes forbid saying so.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	return syscall.Setrlimit(syscall.RLIMIT_AS, &space)
}
