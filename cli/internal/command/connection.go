package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flotilla-sh/flotilla/cli/internal/config"
	"github.com/flotilla-sh/flotilla/cli/internal/login"
	"github.com/flotilla-sh/flotilla/internal/settings"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

// writesConfig is the annotation of a command whose --config need not exist yet.
const writesConfig = "flotilla-writes-config"

// connection is how a run finds its server and its credential.
type connection struct {
	file config.File
	// context is the one in force, which the file may lack, or "".
	context   string
	tokenFile string
	// withheld is set if the context's credential is not for the server in use.
	withheld bool
}

func (a *app) addConnectionFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.context, "context", "", "context of the config file to use, in place of the current one")
	flags.Lookup("context").Annotations = map[string][]string{typedOnly: {"true"}}
	flags.StringVar(&a.tokenFile, "token-file", "", "file that holds the token or an ID token; it is read again for each call")
	flags.StringVar(&a.config.ClientCert, "client-cert", "", "your certificate for the server: PEM text, or a file that holds it")
	flags.StringVar(&a.config.ClientKey, "client-key", "", "key of --client-cert: PEM text, or a file that holds it")
}

// given returns a flag's value if the command line or a variable, and not the file, sets it.
func (a *app) given(name, value string) string {
	if a.typed[name] {
		return value
	}
	return os.Getenv(settings.Variable(name))
}

func (a *app) loadConfig(cmd *cobra.Command) (err error) {
	if path := a.findConfig(); path != "" {
		a.file, err = config.Load(path)
	}
	if errors.Is(err, fs.ErrNotExist) && cmd.Annotations[writesConfig] != "" {
		return nil
	}
	return err
}

// configuredValues chooses the context, and returns what the file says in it.
func (a *app) configuredValues(cmd *cobra.Command) (config.Values, error) {
	if err := a.loadConfig(cmd); err != nil {
		return nil, err
	}
	if a.typed["context"] && a.context == "" {
		// An unset shell variable must not come to mean the current server.
		return nil, errors.New("--context must not be empty")
	}
	a.context = cmp.Or(a.given("context", a.context), a.file.Current())
	values := a.file.Values(a.context)
	if server := a.given("server", a.config.Server); server != "" && server != values.Text("server") {
		// A flat file's credential follows --server, as to a forwarded port, but not to another context's.
		if flat := a.context == "" || a.file.IsFlat(a.context); !flat || a.file.For(server) != "" {
			a.withheld = slices.ContainsFunc(config.CredentialKeys(), func(key string) bool { return values[key] != nil })
			values.Drop(config.CredentialKeys()...)
		}
	}
	if a.givenToken() {
		values.Drop("token", "token-file")
	}
	return values, nil
}

func (a *app) givenToken() bool {
	return a.given("token", a.config.Token) != "" || a.given("token-file", a.tokenFile) != ""
}

// checkServer says why there is no server to call, if there is none.
func (a *app) checkServer() error {
	switch file := a.findConfig(); {
	case a.context != "" && !a.file.Has(a.context):
		return a.noContext(a.context)
	case a.config.Server != "":
		return nil
	case a.context != "":
		return fmt.Errorf("context %s has no server: run flotilla context set %[1]s --server HOST:PORT", a.context)
	case len(a.file.Names()) > 0:
		return a.noContext("")
	case file != "":
		return fmt.Errorf("%s has no key \"server\": copy the admin.yaml in the server's data directory, or set --server", file)
	}
	return errors.New("no server is configured: run flotilla login, or point --config or FLOTILLA_CONFIG at the admin.yaml " +
		"in the server's data directory, or copy that file to ~/.config/flotilla/config.yaml")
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
