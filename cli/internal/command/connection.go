package command

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/cli/internal/config"
	"github.com/flotilla-sh/flotilla/internal/settings"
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
	markTypedOnly(flags, "context")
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
	return errors.New("no server is configured: install one with flotilla init, use one with flotilla login, " +
		"or point --config or FLOTILLA_CONFIG at the admin.yaml in its data directory")
}
