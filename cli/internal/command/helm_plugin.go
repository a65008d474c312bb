package command

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

// underHelm reports whether this is `helm flotilla`. Helm then takes its own
// global flags off the command line, and sets a variable for each, typed or not.
func underHelm() bool { return os.Getenv("HELM_PLUGIN_NAME") == "flotilla" }

// restoreHelmFlags puts back what Helm took, as if it had been typed. It returns
// Helm's namespace if there is no telling whether that was, and otherwise "".
func (a *app) restoreHelmFlags(cmd *cobra.Command) (doubtful string, _ error) {
	if !underHelm() {
		return "", nil
	}
	for flag, variable := range map[string]string{
		"debug":                         "HELM_DEBUG",
		"kube-context":                  "HELM_KUBECONTEXT",
		"kube-apiserver":                "HELM_KUBEAPISERVER",
		"kube-ca-file":                  "HELM_KUBECAFILE",
		"kube-tls-server-name":          "HELM_KUBETLS_SERVER_NAME",
		"kube-insecure-skip-tls-verify": "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
		"kube-token":                    "HELM_KUBETOKEN",
		"kube-as-user":                  "HELM_KUBEASUSER",
		"kube-as-group":                 "HELM_KUBEASGROUPS",
	} {
		if value := os.Getenv(variable); value != "" && value != "false" && !cmd.Flags().Changed(flag) {
			if err := cmd.Flags().Set(flag, value); err != nil {
				return "", fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	return a.restoreHelmNamespace(cmd)
}

// restoreHelmNamespace relies on Helm reading -nNAME, without a space, and yet
// leaving it on the command line.
func (a *app) restoreHelmNamespace(cmd *cobra.Command) (doubtful string, _ error) {
	passed := cmp.Or(os.Getenv("HELM_NAMESPACE"), "default")
	flag := cmd.Flags().Lookup("namespace")
	switch granted, grants := flag.Value.(pflag.SliceValue); {
	case grants && !slices.Contains(granted.GetSlice(), passed):
		// A lost -n would grant every namespace, and of several Helm keeps the last.
		return "", fmt.Errorf("through Helm, %s can't see each -n: write each as -nNAME, without a space; "+
			"for all namespaces, run flotilla itself", cmd.CommandPath())
	case flag.Changed:
		return "", nil
	case passed == misreadNamespace(os.Args[1:]):
		return "", fmt.Errorf("the namespace is unclear: Helm took a letter n in another short flag for -n, and passes %q: "+
			"put a space before that flag's value, as in -o json", passed)
	case passed != unnamedHelmNamespace():
		return "", cmd.Flags().Set("namespace", passed)
	default:
		a.namespace = "default"
		return passed, nil
	}
}

// misreadNamespace reads arguments as Helm does, which knows none of our flags,
// and so takes -ojson for -o -j -s -o -n.
func misreadNamespace(args []string) string {
	flags := pflag.NewFlagSet("helm", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	namespace := flags.StringP("namespace", "n", "", "")
	_ = flags.Parse(args) // Helm too keeps what it has read until an error.
	return *namespace
}

// unnamedHelmNamespace returns the namespace that Helm passes if none is named.
func unnamedHelmNamespace() string {
	namespace, _, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(),
		&clientcmd.ConfigOverrides{CurrentContext: os.Getenv("HELM_KUBECONTEXT")}).Namespace()
	if err != nil {
		return "default"
	}
	return namespace
}

// checkHelmNamespace speaks up where it matters whether a doubtful namespace was typed.
func (a *app) checkHelmNamespace(cmd *cobra.Command, doubtful string) error {
	if doubtful == "" || a.allNamespaces {
		return nil
	}
	path := strings.TrimPrefix(cmd.CommandPath(), "flotilla ")
	family, _, _ := strings.Cut(path, " ")
	ofReleases := path != "plan show" && !slices.Contains([]string{"access", "apply", "audit", "cluster", "context", "doctor", "init",
		"login", "logout", "operation", "reset", "rollout", "token", "ui", "version", "whoami"}, family)
	switch {
	case ofReleases && a.namespace != doubtful:
		return fmt.Errorf("the namespace is unclear: Helm passes %s whether or not you typed it, and Flotilla's default is %s: "+
			"write -n%[1]s or -n%[2]s, without a space", doubtful, a.namespace)
	case path == "init", path == "reset", path == "context set", a.namesKube(), path == "adopt" && cmd.Flags().Changed("all"):
		a.warn(fmt.Sprintf("going on as if there were no -n: Helm passes %s whether or not you typed it, so to name that one write -n%[1]s", doubtful))
	}
	return nil
}

// helmMaxHistory returns HELM_MAX_HISTORY, unless that is only the default that
// Helm gives a plugin, which must not overrule the server's.
func helmMaxHistory() string {
	if limit := os.Getenv("HELM_MAX_HISTORY"); limit != "10" || !underHelm() {
		return limit
	}
	return ""
}
