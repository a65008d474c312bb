package command

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/cli/internal/config"
)

func (a *app) contextSet() *cobra.Command {
	var from string
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Create a context, or change one",
		Long: `Create a context, or change one. It keeps the server, credential, issuer, cluster
and namespace that this command line gives, and an empty value removes one.
The first context becomes the current one.`,
		Example: `  flotilla context set prod --from admin.yaml
  flotilla context set lab --server lab.example.com:44134 --client-cert me.crt --client-key me.key
  flotilla context set prod --cluster edge-1 -n shop`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeContexts),
		Annotations:       map[string]string{writesConfig: "true"},
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			values, err := connectionIn(from)
			if err != nil {
				return err
			}
			maps.Copy(values, contextValues(cmd.Flags(), func(flag string) bool { return a.typed[flag] }))
			if err := a.editConfig(cmd.Context(), func(e *config.Editor) error { return setContext(e, name, values) }); err != nil {
				return err
			}
			if values["token"] != nil || values["token-file"] != nil {
				// A login would hide the new token.
				if err := a.endLogin(cmd.Context(), name, a.describeContext(name).Server); err != nil {
					return err
				}
			}
			return a.printer().Context(a.describeContext(name), fmt.Sprintf("Context %q saved in %s.", name, a.configPath()))
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "config file, such as admin.yaml, whose server and credential to take")
	markTypedOnly(cmd.Flags(), "from")
	new(issuerFlags).add(cmd.Flags())
	return cmd
}

// connectionIn returns every key of a connection as another file has it, if one is named.
func connectionIn(path string) (config.Values, error) {
	values := config.Values{}
	if path == "" {
		return values, nil
	}
	file, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	all := file.Values(file.Current())
	if all["server"] == nil {
		return nil, fmt.Errorf("%s has no key \"server\"", path)
	}
	for _, key := range config.ConnectionKeys() {
		values[key] = all[key]
	}
	return values, nil
}

func setContext(e *config.Editor, name string, values config.Values) error {
	before := e.Values(name)
	after := maps.Clone(before)
	maps.Copy(after, values)
	server := after.Text("server")
	if _, _, err := net.SplitHostPort(server); err != nil {
		return fmt.Errorf("context %s needs --from, or --server as HOST:PORT", name)
	}
	for _, key := range []string{"token", "token-file"} {
		if _, replaced := values[key]; !replaced && before[key] != nil && server != before.Text("server") {
			return fmt.Errorf("the %s of context %s is for %s: give --%[1]s too, or --%[1]s= to drop it", key, name, before.Text("server"))
		}
	}
	err := e.Set(name, values)
	if e.Current() == "" {
		err = errors.Join(err, e.Use(name))
	}
	return err
}

// contextValues returns the chosen ones of the flags that a context keeps.
func contextValues(flags *pflag.FlagSet, chosen func(flag string) bool) config.Values {
	values := config.Values{}
	for _, name := range append(config.ConnectionKeys(), "cluster", "cluster-selector", "namespace") {
		if flags.Lookup(name) == nil || !chosen(name) {
			continue
		}
		value := flags.Lookup(name).Value
		if list, ok := value.(pflag.SliceValue); !ok {
			values[name] = storable(name, value.String())
		} else if values[name] = nil; len(list.GetSlice()) > 0 {
			values[name] = list.GetSlice()
		}
	}
	// Either of a pair replaces both.
	for one, other := range map[string]string{"token": "token-file", "token-file": "token", "cluster": "cluster-selector", "cluster-selector": "cluster"} {
		if values[one] != nil && values[other] == nil {
			values[other] = nil
		}
	}
	return values
}

// storable returns a flag's value as it must be to hold in any directory, or nil for none.
func storable(flag, value string) any {
	if value == "" {
		return nil
	}
	if slices.Contains([]string{"ca-cert", "client-cert", "client-key", "token-file", "oidc-ca"}, flag) && !isPEM(value) {
		if path, err := filepath.Abs(value); err == nil {
			return path
		}
	}
	return value
}
