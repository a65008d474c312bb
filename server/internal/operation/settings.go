package operation

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Settings are the engine's flags.
type Settings struct {
	Concurrent, MaxQueue         int
	Lease                        time.Duration
	MinRetryDelay, MaxRetryDelay time.Duration
	StartPatience, Retention     time.Duration
}

// AddFlags registers the settings, with their defaults.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.IntVar(&s.Concurrent, "concurrent", 256, "operations that run at once; one cluster gets at most half")
	flags.IntVar(&s.MaxQueue, "max-queue", 64, "unfinished operations that one release may have")
	flags.DurationVar(&s.Lease, "lease-duration", 10*time.Second, "how long an operation waits for a server that died while running it")
	flags.DurationVar(&s.MinRetryDelay, "min-retry-delay", 100*time.Millisecond, "first pause before an interrupted operation is tried again")
	flags.DurationVar(&s.MaxRetryDelay, "max-retry-delay", 5*time.Second, "longest pause before an interrupted operation is tried again")
	flags.DurationVar(&s.StartPatience, "start-timeout", 10*time.Minute, "how long an operation that has changed nothing yet waits for a cluster that went away")
	flags.DurationVar(&s.Retention, "operation-retention", 30*24*time.Hour, "how long finished operations and rollouts, and their idempotency keys, are kept")
}

// Check refuses settings that could not work.
func (s *Settings) Check() error {
	switch {
	case s.Concurrent < 1 || s.MaxQueue < 1:
		return problem.New(problem.Invalid, "--concurrent and --max-queue must be at least 1")
	case s.Lease < 300*time.Millisecond:
		return problem.New(problem.Invalid, "--lease-duration must be at least 300ms, not %s", s.Lease)
	case s.MinRetryDelay <= 0 || s.MaxRetryDelay < s.MinRetryDelay:
		return problem.New(problem.Invalid, "--min-retry-delay must be positive, and no more than --max-retry-delay")
	case s.StartPatience <= 0 || s.Retention <= 0:
		return problem.New(problem.Invalid, "--start-timeout and --operation-retention must be positive")
	}
	return nil
}
