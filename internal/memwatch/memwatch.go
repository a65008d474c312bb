// Package memwatch tells a daemon to drain before the kernel kills it for using
// too much of its cgroup's memory. It reads cgroups of version 1 and 2.
package memwatch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/pflag"
)

// ErrNearLimit is wrapped by the error with which Run asks the daemon to drain.
var ErrNearLimit = errors.New("memory is nearly used up")

// Options configure a Watch. The zero value turns it off.
type Options struct {
	// Percent is the share of the limit at which to drain.
	Percent  int
	Interval time.Duration
}

// AddFlags registers the options as flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.IntVar(&o.Percent, "memory-watch-percent", 0,
		"shut down gracefully when the cgroup uses this percentage of its memory limit, such as 90; 0 turns the watch off")
	flags.DurationVar(&o.Interval, "memory-watch-interval", 500*time.Millisecond, "how often the memory watch looks")
}

// Watch watches the memory of the process's cgroup and of those above it.
type Watch struct {
	options Options
	cgroups []cgroup
}

// New returns a Watch, or an error if one is asked for and the process has no
// memory limit to watch.
func New(options Options) (*Watch, error) { return open(os.DirFS("/"), options) }

func open(root fs.FS, options Options) (*Watch, error) {
	switch {
	case options.Percent == 0:
		return &Watch{}, nil
	case options.Percent < 0 || options.Percent > 99:
		return nil, fmt.Errorf("--memory-watch-percent must be from 1 to 99, or 0 for no watch, not %d", options.Percent)
	case options.Interval <= 0:
		return nil, fmt.Errorf("--memory-watch-interval must be positive, not %s", options.Interval)
	}
	cgroups, err := limitedCgroups(root)
	if err != nil {
		return nil, fmt.Errorf("--memory-watch-percent needs Linux's cgroups: %w", err)
	}
	if len(cgroups) == 0 {
		return nil, errors.New("--memory-watch-percent is set, but the process has no memory limit: give its container or service one, or drop the flag")
	}
	return &Watch{options: options, cgroups: cgroups}, nil
}

// Run returns nil once ctx has ended, or else an error that wraps ErrNearLimit,
// upon which the daemon should shut down as it does for SIGTERM.
func (w *Watch) Run(ctx context.Context) error {
	// Without an interval the channel is nil, and never ready.
	ticks := time.Tick(w.options.Interval)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if w.check() == nil {
			continue
		}
		// Garbage is no reason to stop.
		debug.FreeOSMemory()
		if err := w.check(); err != nil {
			return err
		}
	}
}

func (w *Watch) check() error {
	for _, c := range w.cgroups {
		// A limit can be changed or lifted while the process runs.
		limit, limited := c.limit()
		if used := c.used(); limited && float64(used)*100 >= float64(limit)*float64(w.options.Percent) {
			return fmt.Errorf("%w: %d MiB of the limit of %d MiB, and --memory-watch-percent is %d; raise the limit or lower --concurrent",
				ErrNearLimit, used>>20, limit>>20, w.options.Percent)
		}
	}
	return nil
}
