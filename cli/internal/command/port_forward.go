package command

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/cli/internal/tunnel"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

// portForward is the way to a server that has no address outside its cluster.
type portForward struct {
	kubeTarget
	namespace string
}

func (p *portForward) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&p.namespace, "port-forward", "", "reach the server that flotilla init put in this namespace through the Kubernetes API")
	flags.StringVar(&p.context, "port-forward-context", "", "kube context for --port-forward (default the current one)")
	flags.StringVar(&p.files, "port-forward-kubeconfig", "", "kubeconfig for --port-forward (default KUBECONFIG or ~/.kube/config)")
}

// dial connects directly if there is no port-forward.
func (p portForward) dial(config client.Config) (*client.Client, error) {
	if p.namespace == "" {
		return client.New(config)
	}
	cluster, err := p.load()
	if err != nil {
		return nil, fmt.Errorf("--port-forward: %w", err)
	}
	return client.NewWithDialer(config, tunnel.Tunnel{Config: cluster, Namespace: p.namespace}.Dial)
}

// forwarded reports whether the server is reached by a port-forward. The
// context's is left out if another server is named.
func (a *app) forwarded(config client.Config) bool {
	return a.forward.namespace != "" && (a.given("port-forward", a.forward.namespace) != "" || config.Server == a.file.Values(a.context).Text("server"))
}

func (a *app) dial(config client.Config) (*client.Client, error) {
	if !a.forwarded(config) {
		return client.New(config)
	}
	return a.forward.dial(config)
}
