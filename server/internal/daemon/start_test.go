package daemon

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/pkg/client"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

func TestBadSettingsStopTheStart(t *testing.T) {
	taken := newRig(t).ports.grpcAddress
	for want, args := range map[string][]string{
		"--listen: listen tcp " + taken:       {"--listen", taken},
		"--nats-listen: listen tcp " + taken:  {"--nats-listen", taken},
		"--probe-listen: listen tcp " + taken: {"--probe-listen", taken},
		`--listen "44134"`:                    {"--listen", "44134"},
		`--probe-listen ""`:                   {"--probe-listen", ""},
		`--advertise: address "example.com"`:  {"--advertise", "example.com"},
		"nobody can dial 0.0.0.0:1":           {"--nats-advertise", "0.0.0.0:1"},
		"unknown storage driver":              {"--storage", "mysql"},
		"no-such-file":                        {"--local-cluster", "local", "--kubeconfig", "no-such-file"},
		"need --events-addr":                  {"--events-secret", "0123456789abcdef"},
		"--agent-cert-ttl":                    {"--agent-cert-ttl", "0"},
	} {
		if err := Run(t.Context(), parse(t, args...), hclog.NewNullLogger()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", args, err, want)
		}
	}
}

func TestAdvertisedAddresses(t *testing.T) {
	for _, test := range []struct{ given, listen, bound, want, host string }{
		{"", "127.0.0.1:0", "127.0.0.1", "127.0.0.1:7", "127.0.0.1"},
		{"", "[::1]:7", "::1", "[::1]:7", "::1"},
		{"", ":7", "::", "machine:7", "machine"},
		{"", "0.0.0.0:7", "0.0.0.0", "machine:7", "machine"},
		{"flotilla.example:443", ":7", "::", "flotilla.example:443", "flotilla.example"},
	} {
		var l listeners
		got, err := l.advertise("--advertise", test.given, test.listen, &net.TCPAddr{IP: net.ParseIP(test.bound), Port: 7}, "machine")
		if got != test.want || !slices.Contains(l.hosts, test.host) {
			t.Errorf("%+v gives %q for %q: %v", test, got, l.hosts, err)
		}
	}
}

func TestAdminConfig(t *testing.T) {
	path, tokens := filepath.Join(t.TempDir(), "admin.yaml"), auth.NewTokens(newRig(t).store)
	ensure := func(server string) (token string) {
		t.Helper()
		check(t, ensureAdminConfig(t.Context(), path, client.Config{Server: server, CACert: "a\nb\n"}, tokens))
		text, err := os.ReadFile(path)
		check(t, err)
		var config client.Config
		check(t, yaml.UnmarshalStrict(text, &config))
		_, err = tokens.Verify(t.Context(), config.Token)
		check(t, err)
		if info, _ := os.Stat(path); config.Server != server || config.CACert != "a\nb\n" || info.Mode().Perm() != 0o600 {
			t.Errorf("mode %s:\n%s", info.Mode(), text)
		}
		return config.Token
	}
	if first := ensure("old:1"); ensure("old:1") != first || ensure("new:1") != first {
		t.Error("a valid token was replaced")
	}
	check(t, os.WriteFile(path, []byte("{damaged"), 0o600))
	ensure("new:1")
}
