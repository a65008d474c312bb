package daemon

import (
	"context"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/internal/service"
)

// Command returns flotilla-agent's command line.
func Command() *cobra.Command {
	var settings Settings
	root := service.Command("agent", func(ctx context.Context, log hclog.Logger) error {
		return Run(ctx, settings, log)
	})
	root.Short = "Carry out a Flotilla server's releases in this cluster"
	root.Long = root.Short + `.

The agent dials out, and needs no open port. Replicas elect one to work. Each
flag is also a variable, such as FLOTILLA_JOIN.`
	root.Example = `  FLOTILLA_JOIN=TOKEN flotilla-agent
  flotilla-agent --join TOKEN --transport nats --kubeconfig edge-1.yaml
  flotilla-agent --join TOKEN --namespaces shop,billing --default-service-account deployer`
	settings.AddFlags(root.Flags())
	return root
}
