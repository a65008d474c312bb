package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flotilla-sh/flotilla/cli/internal/login"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

func (a *app) givenToken() bool {
	return a.given("token", a.config.Token) != "" || a.given("token-file", a.tokenFile) != ""
}

// clientConfig returns the settings with the files that they name read, and the
// token chosen: a flag's, then a variable's, then a login's, then the file's.
func (a *app) clientConfig() (client.Config, error) {
	c, err := a.withPEM(a.config)
	if err != nil {
		return c, err
	}
	switch store := a.loginStore(a.context, c.Server); {
	case !a.givenToken() && store.Exists():
		c.TokenSource = store
	case a.tokenFile != "" && c.Token != "" && a.typed["token"] == a.typed["token-file"]:
		return c, errors.New("use either --token or --token-file, not both")
	case a.tokenFile != "" && !a.typed["token"]:
		c.TokenSource = tokenFile(a.tokenFile)
	case a.withheld && c.Token == "" && c.ClientCert == "":
		a.warn(fmt.Sprintf("the credential of context %s is not sent to %s, which is not its server", a.context, c.Server))
	}
	return c, nil
}

func (a *app) withPEM(c client.Config) (client.Config, error) {
	return c, errors.Join(readPEM("ca-cert", &c.CACert), readPEM("client-cert", &c.ClientCert), readPEM("client-key", &c.ClientKey))
}

func isPEM(text string) bool { return strings.Contains(text, "-----BEGIN") }

// readPEM replaces a flag's value with the text of the file that it names, if it does.
func readPEM(flag string, value *string) error {
	if *value == "" || isPEM(*value) {
		return nil
	}
	text, err := os.ReadFile(*value)
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	if !isPEM(string(text)) {
		return fmt.Errorf("--%s: %s holds no PEM text", flag, *value)
	}
	*value = string(text)
	return nil
}

func (a *app) loginStore(context, server string) login.Store {
	if configDir() == "" {
		return login.Store{}
	}
	file, _ := filepath.Abs(a.configPath())
	return login.NewStore(filepath.Join(configDir(), "logins"), file, context, server)
}

// tokenFile holds a token that something else renews, such as a Pod's.
type tokenFile string

func (f tokenFile) Token(context.Context) (string, error) {
	file, err := os.Open(string(f))
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	defer file.Close()
	return readToken(file, "--token-file "+string(f))
}

func readToken(from io.Reader, name string) (string, error) {
	const limit = 64 << 10
	// The > of Windows PowerShell writes UTF-16.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), limit+1))
	token := strings.TrimSpace(string(text))
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", name, err)
	case len(text) > limit:
		return "", fmt.Errorf("%s exceeds a token's limit of %d bytes", name, limit)
	case token == "":
		return "", fmt.Errorf("%s holds no token", name)
	}
	return token, nil
}
