// Package natsclient holds the flags with which both daemons join an external
// NATS cluster, and turns them into a connection.
package natsclient

import (
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Settings say where NATS is, and how to get in.
type Settings struct {
	URLs []string

	User, Password, Token string
	CredsFile, NKeyFile   string

	CAFile, CertFile, KeyFile string
}

// AddFlags registers the settings. What --nats-url is for differs between the daemons.
func (s *Settings) AddFlags(flags *pflag.FlagSet, urlUsage string) {
	flags.StringSliceVar(&s.URLs, "nats-url", nil, urlUsage)
	flags.StringVar(&s.User, "nats-user", "", "user name for the external NATS cluster")
	flags.StringVar(&s.Password, "nats-password", "", "password of --nats-user; prefer its variable")
	flags.StringVar(&s.Token, "nats-token", "", "token for the external NATS cluster; prefer its variable")
	flags.StringVar(&s.CredsFile, "nats-creds", "", "credentials file, with a JWT and its seed, for the external NATS cluster")
	flags.StringVar(&s.NKeyFile, "nats-nkey", "", "file of an NKey's seed, for the external NATS cluster")
	flags.StringVar(&s.CAFile, "nats-tls-ca", "", "PEM file of the authorities of the external NATS cluster (default the system's)")
	flags.StringVar(&s.CertFile, "nats-tls-cert", "", "PEM file of a client certificate for the external NATS cluster")
	flags.StringVar(&s.KeyFile, "nats-tls-key", "", "PEM file of the key of --nats-tls-cert")
}

// Given reports whether any of the flags is set.
func (s Settings) Given() bool {
	return len(s.URLs) > 0 || s.User+s.Password+s.Token+s.CredsFile+s.NKeyFile+s.CAFile+s.CertFile+s.KeyFile != ""
}

// Check refuses settings that could not work.
func (s Settings) Check() error {
	ways := slices.DeleteFunc([]string{s.User, s.Token, s.CredsFile, s.NKeyFile}, func(way string) bool { return way == "" })
	switch {
	case len(ways) > 1:
		return problem.New(problem.Invalid, "give only one of --nats-user, --nats-token, --nats-creds and --nats-nkey")
	case s.Password != "" && s.User == "":
		return problem.New(problem.Invalid, "--nats-password needs --nats-user")
	case (s.CertFile == "") != (s.KeyFile == ""):
		return problem.New(problem.Invalid, "--nats-tls-cert and --nats-tls-key go together")
	}
	_, err := Public("--nats-url", s.URLs)
	return err
}

// Public checks a flag's URLs, and returns them without their credentials.
func Public(flag string, urls []string) ([]string, error) {
	var public []string
	for i, text := range urls {
		// The text may hold a password, so no error quotes it.
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) || u.Hostname() == "" {
			return nil, problem.New(problem.Invalid, "%s: URL %d is not of the form nats://HOST:PORT, or the same with tls, ws or wss", flag, i+1)
		}
		public = append(public, u.Scheme+"://"+u.Host+u.EscapedPath())
	}
	return public, nil
}
