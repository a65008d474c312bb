package daemon

import (
	"cmp"
	"time"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/internal/memwatch"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/audit"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// Settings are the server's flags.
type Settings struct {
	Store store.Config

	Listen, NATSListen, ProbeListen string
	Advertise, NATSAdvertise        string
	AgentCertificateLifetime        time.Duration

	AdminSecret   string
	LocalCluster  string
	DriftInterval time.Duration

	Identity       auth.Settings
	Dashboard      DashboardSettings
	AuditRetention time.Duration
	NATS           ExternalNATS

	Releases ReleaseSettings
	Observe  ObserveSettings

	ShutdownTimeout time.Duration
	MemoryWatch     memwatch.Options
}

// AddFlags registers the settings, but for those of AddStoreFlags.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Listen, "listen", "127.0.0.1:44134", "HOST:PORT of the gRPC listener, for users and agents")
	flags.StringVar(&s.NATSListen, "nats-listen", "127.0.0.1:4222", "HOST:PORT of the embedded NATS server, for agents; empty turns it off")
	flags.StringVar(&s.ProbeListen, "probe-listen", "127.0.0.1:44135", "HOST:PORT of /liveness, /readiness and /metrics, in plain HTTP")
	flags.StringVar(&s.Advertise, "advertise", "", "HOST:PORT at which others reach --listen, for admin.yaml and join tokens")
	flags.StringVar(&s.NATSAdvertise, "nats-advertise", "", "HOST:PORT at which agents reach --nats-listen, for join tokens")
	flags.DurationVar(&s.AgentCertificateLifetime, "agent-cert-ttl", 24*time.Hour, "lifetime of agents' certificates, which they renew half way through")
	flags.StringVar(&s.AdminSecret, "admin-secret", "", "keep admin.yaml in this Secret of the server's namespace, in place of DATA-DIR")
	flags.StringVar(&s.LocalCluster, "local-cluster", "", "serve the cluster of --kubeconfig under this name, without an agent")
	flags.DurationVar(&s.DriftInterval, "drift-interval", time.Minute, "pause between looks for drift in --local-cluster, lengthened at random by up to a quarter; 0 for none")
	flags.DurationVar(&s.ShutdownTimeout, "graceful-shutdown-timeout", 25*time.Second, "how long running operations get to finish on shutdown; the next start resumes the rest")
	flags.DurationVar(&s.AuditRetention, "audit-retention", audit.DefaultRetention, "how long entries of the audit log are kept; 0 for ever")
	s.Identity.AddFlags(flags)
	s.Dashboard.addFlags(flags)
	s.NATS.addFlags(flags)
	s.MemoryWatch.AddFlags(flags)
	s.Releases.addFlags(flags)
	s.Observe.addFlags(flags)
}

func (s *Settings) check() error {
	switch {
	case s.Store.DataDir == "":
		return problem.New(problem.Invalid, "--data-dir must not be empty")
	case s.AgentCertificateLifetime < 5*time.Second:
		return problem.New(problem.Invalid, "--agent-cert-ttl must be at least 5s, not %s", s.AgentCertificateLifetime)
	case s.AuditRetention != 0 && s.AuditRetention < time.Second:
		return problem.New(problem.Invalid, "--audit-retention must be 0 or at least 1s, not %s", s.AuditRetention)
	case s.DriftInterval < 0:
		return problem.New(problem.Invalid, "--drift-interval must not be negative")
	case s.ShutdownTimeout < 0:
		return problem.New(problem.Invalid, "--graceful-shutdown-timeout must not be negative")
	case s.NATSAdvertise != "" && (s.NATSListen == "" || s.NATS.replacesEmbedded()):
		return problem.New(problem.Invalid, "--nats-advertise needs --nats-listen")
	}
	return cmp.Or(s.Dashboard.check(s.Identity.Issuer), s.NATS.check(), s.Observe.Webhooks.Check(), s.Releases.check())
}
