package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addRefusedFlags registers Helm's global flags that can't work here, so that
// they get a reason rather than "unknown flag". docs/helm.md lists them.
func addRefusedFlags(flags *pflag.FlagSet) {
	const (
		direct   = "this command never connects to a cluster itself; name the cluster with --cluster"
		identity = "a cluster's agent acts with its own credentials"
		rate     = "the agent makes the requests; set its --kube-api-qps and --kube-api-burst"
	)
	for name, reason := range map[string]string{
		"kubeconfig":                    direct,
		"kube-context":                  direct,
		"kube-apiserver":                direct,
		"kube-ca-file":                  direct,
		"kube-tls-server-name":          direct,
		"kube-insecure-skip-tls-verify": direct,
		"kube-token":                    identity,
		"kube-as-user":                  identity,
		"kube-as-group":                 identity,
		"qps":                           rate,
		"burst-limit":                   rate,
	} {
		flags.String(name, "", reason)
		flag := flags.Lookup(name)
		flag.Hidden = true
		flag.Annotations = map[string][]string{refusedAs: {reason}}
	}
	flags.Lookup("kube-insecure-skip-tls-verify").NoOptDefVal = "true"
}

// refusal returns why a flag is always refused, or "" if it isn't.
func refusal(flag *pflag.Flag) string { return strings.Join(flag.Annotations[refusedAs], "") }

func checkRefusedFlags(flags *pflag.FlagSet) error {
	var err error
	flags.Visit(func(flag *pflag.Flag) {
		if reason := refusal(flag); reason != "" && err == nil {
			err = fmt.Errorf("--%s is not supported: %s", flag.Name, reason)
		}
	})
	return err
}

// errEnableDNS refuses the flag only where the server is involved.
var errEnableDNS = errors.New("--enable-dns is not supported here: the server resolves no names for a chart; " +
	"pass the address as a value (it works with an offline template or install --dry-run=client)")

// leftToHelm returns Helm's commands on charts and repositories, each of which says where to go.
func leftToHelm() (commands []*cobra.Command) {
	for _, name := range []string{"create", "dep", "dependency", "lint", "package", "plugin", "pull", "push", "registry", "repo", "search", "show", "verify"} {
		commands = append(commands, &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error {
				return fmt.Errorf("flotilla has no command %q: use helm %[1]s, whose charts, repositories and logins Flotilla reads as they are", name)
			},
		})
	}
	return commands
}
