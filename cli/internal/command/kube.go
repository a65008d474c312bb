package command

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/pkg/installer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// kubeTarget is a Kubernetes cluster that the CLI talks to itself.
type kubeTarget struct {
	// files are separated as in KUBECONFIG.
	files, context string
}

// add replaces the two flags that other commands refuse. No variable sets them:
// FLOTILLA_KUBECONFIG is meant for a server or an agent in the same shell.
func (k *kubeTarget) add(flags *pflag.FlagSet, usage string) {
	flags.StringVar(&k.context, "kube-context", "", usage)
	flags.StringVar(&k.files, "kubeconfig", "", "kubeconfig that holds the context (default KUBECONFIG or ~/.kube/config)")
	markTypedOnly(flags, "kube-context", "kubeconfig")
}

func (a *app) namesKube() bool { return a.typed["kube-context"] || a.typed["kubeconfig"] }

// kube loads the target of the flags.
func (a *app) kube(k *kubeTarget) (*rest.Config, error) {
	if a.typed["kube-context"] && k.context == "" || a.typed["kubeconfig"] && k.files == "" {
		// An unset shell variable must not come to mean the current cluster.
		return nil, errors.New("--kube-context and --kubeconfig must not be empty")
	}
	return k.load()
}

// load also pins the target, so that it means the same in another shell.
func (k *kubeTarget) load() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	files := filepath.SplitList(cmp.Or(k.files, os.Getenv(clientcmd.RecommendedConfigPathEnvVar)))
	for n, file := range files {
		files[n], _ = filepath.Abs(file) // Without a working directory the file isn't found.
	}
	if len(files) == 1 {
		rules.ExplicitPath = files[0]
	} else if len(files) > 1 {
		rules.Precedence = files
	}
	raw, err := rules.Load()
	if err != nil {
		return nil, problem.New(problem.Invalid, "reading the kubeconfig: %w", err)
	}
	k.files, k.context = strings.Join(files, string(filepath.ListSeparator)), cmp.Or(k.context, raw.CurrentContext)
	if k.context == "" {
		return nil, problem.New(problem.Invalid, "the kubeconfig has no current context: name one with --kube-context")
	}
	if raw.Contexts[k.context] == nil {
		return nil, problem.New(problem.Invalid, "the kubeconfig has no context %.80q: see kubectl config get-contexts", k.context)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*raw, k.context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, problem.New(problem.Invalid, "kube context %s: %w", k.context, err)
	}
	return config, nil
}

// ownNamespace returns -n for a command that installs. A variable or the config
// file would name the namespace of releases, so only the command line counts.
func (a *app) ownNamespace() string {
	if a.typed["namespace"] {
		return a.namespace
	}
	return ""
}

// installations lists those in -n, or else all. For a user who may not list them
// all, it looks in flotilla-system and in the likely namespaces.
func (a *app) installations(ctx context.Context, config *rest.Config, likely ...string) ([]installer.Found, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	all, err := installer.Find(ctx, config, a.ownNamespace())
	if !problem.Is(err, problem.PermissionDenied) || a.typed["namespace"] {
		return all, err
	}
	for _, namespace := range append(likely, bundled.Namespace) {
		if found, denied := installer.Find(ctx, config, namespace); denied == nil {
			all, err = append(all, found...), nil
		}
	}
	return all, err
}
