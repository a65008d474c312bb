//go:build !linux

package render

import (
	"fmt"
	"os"
	"time"
)

func executable() (string, error) { return os.Executable() }

// confine watches the process for the rest of its life, as macOS enforces no
// limit on address space. A giant allocation is counted when it is mapped, long
// before its pages are filled.
func confine(limit int64) error {
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			if mapped() > limit {
				fmt.Fprintln(os.Stderr, "fatal error: out of memory")
				os.Exit(2)
			}
		}
	}()
	return nil
}
