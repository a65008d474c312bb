// Package command is flotilla-server's command line.
package command

import (
	"context"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/internal/service"
	"github.com/flotilla-sh/flotilla/server/internal/daemon"
)

// New returns the root command, which runs the server.
func New() *cobra.Command {
	var settings daemon.Settings
	root := service.Command("server", func(ctx context.Context, log hclog.Logger) error {
		return daemon.Run(ctx, settings, log)
	})
	root.Short = "Keep the history of releases, and send their changes to clusters"
	root.Long = root.Short + `.

The first start writes DATA-DIR/admin.yaml, the administrator's config for
flotilla. Each flag is also a variable, such as FLOTILLA_DATA_DIR.`
	root.Example = `  flotilla-server --data-dir data
  flotilla-server --data-dir data --local-cluster home --kubeconfig ~/.kube/config
  flotilla-server --data-dir /var/lib/flotilla --listen :44134 --nats-listen :4222 --advertise flotilla.example.com:44134`
	settings.AddFlags(root.Flags())
	// Subcommands share these, and find them in settings.Store when they run.
	daemon.AddStoreFlags(root.PersistentFlags(), &settings.Store)
	root.AddCommand(backup(&settings.Store), restore(&settings.Store), verify(&settings.Store),
		migrate(&settings.Store), rotateKey(&settings.Store), raiseEpoch(&settings.Store))
	return root
}
