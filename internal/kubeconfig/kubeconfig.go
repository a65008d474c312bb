// Package kubeconfig finds the cluster that a daemon serves.
package kubeconfig

import (
	"context"
	"os"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Load reads a kubeconfig. Without a path it looks where kubectl does, and then
// for the Pod's service account.
func Load(path string) (*rest.Config, error) {
	noticeDeadConnections()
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

// noticeDeadConnections has client-go give up a half-open connection after 15 s.
// Its own 45 s would hold every operation for that long, and these variables are
// its only setting for it.
func noticeDeadConnections() {
	for name, seconds := range map[string]string{"HTTP2_READ_IDLE_TIMEOUT_SECONDS": "5", "HTTP2_PING_TIMEOUT_SECONDS": "10"} {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, seconds) // It fails only for a malformed name.
		}
	}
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
