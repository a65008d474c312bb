package webhook

import (
	"encoding/base64"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	// encodedPrefix marks a secret in base64, as Standard Webhooks writes them.
	encodedPrefix  = "whsec_"
	shortestKey    = 16
	longestSecrets = 4096
)

// Settings are the flags of webhooks.
type Settings struct {
	Address            string
	Secret, SecretFile string
	OfflineAfter       time.Duration
}

// AddFlags registers the settings.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Address, "events-addr", "", "URL to post signed webhooks to, about operations, rollouts, drift and clusters")
	flags.StringVar(&s.Secret, "events-secret", "", "secret that signs webhooks; prefer FLOTILLA_EVENTS_SECRET, which other users can't see")
	flags.StringVar(&s.SecretFile, "events-secret-file", "", "file of the secrets that sign webhooks, one on each line")
	flags.DurationVar(&s.OfflineAfter, "events-offline-after", 30*time.Second, "how long a cluster is offline before a webhook says so")
}

// Check refuses a secret that would sign nothing. Start checks the rest.
func (s *Settings) Check() error {
	if s.Address == "" && s.Secret+s.SecretFile != "" {
		return problem.New(problem.Invalid, "--events-secret and --events-secret-file need --events-addr: without it no webhook is sent")
	}
	return nil
}

// keys checks the settings, and returns the signing keys. No error quotes a
// secret or the address, which often holds one.
func (s Settings) keys() (keys [][]byte, err error) {
	switch address, err := url.Parse(s.Address); {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, problem.New(problem.Invalid, "--events-addr must be a URL that starts with https:// or http://")
	case s.OfflineAfter < time.Second:
		return nil, problem.New(problem.Invalid, "--events-offline-after must be at least 1s")
	case (s.Secret == "") == (s.SecretFile == ""):
		return nil, problem.New(problem.Invalid,
			"--events-addr needs a secret to sign with, in either FLOTILLA_EVENTS_SECRET or --events-secret-file: make one with `echo whsec_$(openssl rand -base64 32)`")
	}
	source, text := "FLOTILLA_EVENTS_SECRET", s.Secret
	if s.SecretFile != "" {
		source = "--events-secret-file " + s.SecretFile
		if text, err = readSecrets(s.SecretFile); err != nil {
			return nil, problem.New(problem.Invalid, "--events-secret-file: %w", err)
		}
	}
	if keys, err = parseSecrets(text); err != nil {
		return nil, problem.New(problem.Invalid, "%s: %w", source, err)
	}
	return keys, nil
}

func readSecrets(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, longestSecrets+1))
	return string(data), err
}

func parseSecrets(text string) (keys [][]byte, err error) {
	if len(text) > longestSecrets {
		return nil, problem.New(problem.Limit, "it is over the limit of %d bytes", longestSecrets)
	}
	for _, line := range strings.FieldsFunc(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		secret := strings.TrimSpace(line)
		if secret == "" {
			continue
		}
		if strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, problem.New(problem.Invalid, "a secret must be printable ASCII without spaces, and a file of them saved as UTF-8")
		}
		key := []byte(secret)
		if encoded, ok := strings.CutPrefix(secret, encodedPrefix); ok {
			if key, err = base64.StdEncoding.DecodeString(encoded); err != nil {
				return nil, problem.New(problem.Invalid, "what follows %s must be base64, on one line", encodedPrefix)
			}
		}
		if len(key) < shortestKey {
			return nil, problem.New(problem.Invalid, "a secret must have at least %d bytes", shortestKey)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, problem.New(problem.Invalid, "it holds no secret")
	}
	return keys, nil
}
