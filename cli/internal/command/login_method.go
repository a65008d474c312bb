package command

import (
	"bytes"
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/flotilla-sh/flotilla/cli/internal/login"
)

// loginPatience is how long a user has for the issuer's pages.
const loginPatience = 10 * time.Minute

// issuerFlags are what a context keeps for its logins.
type issuerFlags struct {
	issuer   login.Issuer
	redirect string
}

func (f *issuerFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.issuer.URL, "oidc-issuer", "", "URL of the OpenID Connect issuer, as the server knows it")
	flags.StringVar(&f.issuer.ClientID, "oidc-client-id", "", "the CLI's client ID at the issuer")
	flags.StringVar(&f.issuer.ClientSecret, "oidc-client-secret", "", "the client's secret, for an issuer that has no public clients")
	flags.StringVar(&f.issuer.CA, "oidc-ca", "", "authority of the issuer's HTTPS certificate: PEM text, or a file that holds it")
	flags.StringSliceVar(&f.issuer.Scopes, "oidc-scope", nil, "scope to ask for beside openid (repeatable; default email, profile, groups and offline_access, if offered)")
	flags.StringVar(&f.redirect, "oidc-redirect-url", "http://127.0.0.1:0/callback", "where the browser comes back to; port 0 is any free one")
}

// loginMethod is the flags that say how to get a token.
type loginMethod struct {
	issuerFlags
	device, stdin, noBrowser bool
}

func (m *loginMethod) add(flags *pflag.FlagSet) {
	m.issuerFlags.add(flags)
	flags.BoolVar(&m.device, "device", false, "log in with a code on another device, as over SSH")
	flags.BoolVar(&m.noBrowser, "no-browser", false, "print the issuer's page, and don't open it")
	flags.BoolVar(&m.stdin, "token-stdin", false, "read a token from standard input, in place of asking an issuer")
}

func (a *app) newSession(ctx context.Context, m *loginMethod) (login.Session, error) {
	switch {
	case a.typed["device"] && a.typed["token-stdin"]:
		return login.Session{}, errors.New("use either --device or --token-stdin, not both")
	case m.stdin:
		token, err := a.tokenFromStdin()
		return login.Session{Token: token}, err
	case m.issuer.URL == "" || m.issuer.ClientID == "":
		return login.Session{}, errors.New("give --oidc-issuer and --oidc-client-id, which the server's admin knows, or use --token-stdin")
	}
	issuer := m.issuer
	if err := readPEM("oidc-ca", &issuer.CA); err != nil {
		return login.Session{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, loginPatience)
	defer cancel()
	if m.device {
		return issuer.ByDevice(ctx, func(page, code string) {
			a.tell("Open this page on any device, and confirm the code %s:\n  %s", code, page)
		})
	}
	return issuer.ByBrowser(ctx, m.redirect, func(page string) {
		a.tell("Log in on this page:\n  %s", page)
		if !m.noBrowser {
			openBrowser(page)
		}
	})
}

func (a *app) tokenFromStdin() (string, error) {
	from := a.stdin
	if file, ok := a.stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		a.tell("Paste the token, which is not shown, and press Enter:")
		line, err := term.ReadPassword(int(file.Fd()))
		if err != nil {
			return "", err
		}
		from = bytes.NewReader(line)
	}
	return readToken(from, "standard input")
}
