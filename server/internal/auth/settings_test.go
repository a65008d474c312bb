package auth

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestBadSettings(t *testing.T) {
	const issuer = "issuer: https://127.0.0.1:1, audiences: [a]"
	for _, c := range []struct{ line, file, want string }{
		{"--tls-cert FILE", "", "need each other"},
		{"--tls-cert FILE --tls-key FILE", "text", "PEM"},
		{"--tls-verify", "", "needs --tls-client-ca"},
		{"--tls-client-ca FILE", "", "no PEM certificate"},
		{"--tls-client-ca FILE.absent", "", "no such file"},
		{"--oidc-audience a", "", "not a URL"},
		{"--oidc-issuer https://127.0.0.1:1", "", "needs an audience"},
		{"--oidc-issuer http://id.example --oidc-audience a", "", "must start with https://"},
		{"--oidc-issuer https://127.0.0.1:1 --oidc-audience a --oidc-ca FILE", "", "no PEM certificate"},
		{"--oidc-config FILE", "", "lists nothing"},
		{"--oidc-config FILE", "issuers: [{" + issuer + "}]", "needs a name"},
		{"--oidc-config FILE", "issuers: [{name: a, requiredClaim: {a: b}, " + issuer + "}]", `unknown field "requiredClaim"`},
		{"--oidc-config FILE", "issuers: [{name: a, " + issuer + "}, {name: b, " + issuer + "}]", "same name or URL"},
	} {
		var settings Settings
		flags, file := pflag.NewFlagSet("", pflag.PanicOnError), filepath.Join(t.TempDir(), "file")
		settings.AddFlags(flags)
		must(0, os.WriteFile(file, []byte(c.file), 0o600))
		must(0, flags.Parse(strings.Fields(strings.ReplaceAll(c.line, "FILE", file))))
		if _, err := NewUsers(nil, nil, settings, hclog.NewNullLogger()); !problem.Is(err, problem.Invalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q: %v", c.line, c.file, err)
		}
	}
}
