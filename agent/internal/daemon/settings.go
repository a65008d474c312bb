package daemon

import (
	"cmp"
	"time"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/agent/internal/leader"
	"github.com/flotilla-sh/flotilla/agent/internal/proxy"
	"github.com/flotilla-sh/flotilla/agent/internal/retry"
	"github.com/flotilla-sh/flotilla/agent/internal/session"
	"github.com/flotilla-sh/flotilla/internal/instrument"
	"github.com/flotilla-sh/flotilla/internal/memwatch"
	"github.com/flotilla-sh/flotilla/internal/natsclient"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Settings are the agent's flags.
type Settings struct {
	Join, Transport       string
	Kubeconfig, Namespace string
	ProbeListen           string

	NATS       natsclient.Settings
	Backoff    retry.Backoff
	Election   leader.Timing
	Concurrent int
	QPS        float32
	Burst      int

	DriftInterval time.Duration

	scope scopeFlags

	ShutdownTimeout time.Duration
	MemoryWatch     memwatch.Options
	Instruments     instrument.Settings
}

// AddFlags registers the settings.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Join, "join", "", "join token from \"flotilla cluster add\"; once it is redeemed, the flag may stay or go")
	flags.StringVar(&s.Transport, "transport", session.GRPC, "how to reach the server: grpc or nats")
	flags.StringVar(&s.Kubeconfig, "kubeconfig", "", "kubeconfig of the cluster (default KUBECONFIG, ~/.kube/config or the Pod's account)")
	flags.StringVar(&s.Namespace, "namespace", "flotilla-system", "namespace of the agent's identity, Lease and journals; created if missing")
	flags.StringVar(&s.ProbeListen, "probe-listen", "", "HOST:PORT of /liveness, /readiness and /metrics, in plain HTTP (default none)")
	flags.DurationVar(&s.Backoff.Min, "min-retry-delay", 250*time.Millisecond, "first pause before calling the server again")
	flags.DurationVar(&s.Backoff.Max, "max-retry-delay", 5*time.Second, "longest pause before calling the server again")
	flags.DurationVar(&s.Election.LeaseDuration, "leader-elect-lease-duration", 10*time.Second, "how long a standby waits for a silent leader")
	flags.DurationVar(&s.Election.RenewDeadline, "leader-elect-renew-deadline", 7*time.Second, "how long a leader that can't renew its Lease goes on working")
	flags.DurationVar(&s.Election.RetryPeriod, "leader-elect-retry-period", 2*time.Second, "how often the Lease is renewed, or looked at")
	flags.IntVar(&s.Concurrent, "concurrent", 32, "how many releases are changed at once; others wait")
	flags.Float32Var(&s.QPS, "kube-api-qps", 2000, "most requests a second to Kubernetes; 0 for no limit")
	flags.IntVar(&s.Burst, "kube-api-burst", 4000, "requests that may exceed --kube-api-qps at once")
	flags.DurationVar(&s.DriftInterval, "drift-interval", time.Minute, "pause between looks for drift, lengthened at random by up to a quarter; 0 for none")
	flags.DurationVar(&s.ShutdownTimeout, "graceful-shutdown-timeout", 20*time.Second, "how long running commands get to finish on shutdown; the next leader resumes the rest")
	s.NATS.AddFlags(flags, "URLs of an external NATS cluster for --transport nats (default those of the join token)")
	s.scope.add(flags)
	s.MemoryWatch.AddFlags(flags)
	s.Instruments.AddFlags(flags)
}

func (s *Settings) check() error {
	switch {
	case s.Transport != session.GRPC && s.Transport != session.NATS:
		return problem.New(problem.Invalid, "--transport %q: use grpc or nats", s.Transport)
	case s.Transport != session.NATS && s.NATS.Given():
		return problem.New(problem.Invalid, "the --nats-* flags need --transport nats")
	case s.Namespace == "":
		return problem.New(problem.Invalid, "--namespace must not be empty")
	case s.Backoff.Min <= 0 || s.Backoff.Max < s.Backoff.Min:
		return problem.New(problem.Invalid, "--min-retry-delay (%s) must be positive, and at most --max-retry-delay (%s)", s.Backoff.Min, s.Backoff.Max)
	case s.Concurrent < 1:
		return problem.New(problem.Invalid, "--concurrent must be at least 1, not %d", s.Concurrent)
	case s.QPS < 0 || s.Burst < 1:
		return problem.New(problem.Invalid, "--kube-api-qps must not be negative, and --kube-api-burst must be at least 1")
	case s.DriftInterval < 0:
		return problem.New(problem.Invalid, "--drift-interval must not be negative")
	case s.ShutdownTimeout < 0:
		return problem.New(problem.Invalid, "--graceful-shutdown-timeout must not be negative")
	}
	return cmp.Or(s.Election.Check(), s.NATS.Check(), proxy.Check())
}
