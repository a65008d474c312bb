// Package kubeconfig finds the cluster that a daemon serves.
package kubeconfig

import (
	"context"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Load reads a kubeconfig. Without a path it looks where kubectl does, and then
// for the Pod's service account.
func Load(path string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, problem.New(problem.Invalid, "no Kubernetes cluster is configured: give --kubeconfig a file with a current context, or run in a Pod")
	}
	if err != nil {
		return nil, problem.New(problem.Invalid, "reading the kubeconfig: %w", err)
	}
	return config, nil
}

// ServerVersion returns the cluster's version, or "" if it isn't told promptly.
func ServerVersion(ctx context.Context, config *rest.Config) string {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	info, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return ""
	}
	return info.GitVersion
}
