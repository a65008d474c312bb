package daemon

import (
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/internal/natsclient"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// ExternalNATS are the flags of an external NATS cluster.
type ExternalNATS struct {
	natsclient.Settings
	AgentURLs []string
	// flags tells whether --nats-listen was asked for.
	flags *pflag.FlagSet
}

func (s *ExternalNATS) addFlags(flags *pflag.FlagSet) {
	s.flags = flags
	s.AddFlags(flags, "URLs of an external NATS cluster, which joins replicas and carries agents; turns the default of --nats-listen off")
	flags.StringSliceVar(&s.AgentURLs, "nats-agent-url", nil, "URLs at which agents reach the external NATS cluster, for join tokens (default --nats-url)")
}

// replacesEmbedded reports whether the embedded broker is off, as nobody asked for both.
func (s *ExternalNATS) replacesEmbedded() bool {
	return len(s.URLs) > 0 && s.flags != nil && !s.flags.Changed("nats-listen")
}

func (s *ExternalNATS) check() error {
	if len(s.URLs) == 0 && (s.Given() || len(s.AgentURLs) > 0) {
		return problem.New(problem.Invalid, "--nats-agent-url and the credentials and TLS files for NATS need --nats-url")
	}
	if err := s.Check(); err != nil {
		return err
	}
	_, err := s.advertised()
	return err
}

func (s *ExternalNATS) advertised() ([]string, error) {
	if len(s.AgentURLs) > 0 {
		return natsclient.Public("--nats-agent-url", s.AgentURLs)
	}
	return natsclient.Public("--nats-url", s.URLs)
}
