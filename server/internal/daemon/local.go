package daemon

import (
	"context"

	"github.com/flotilla-sh/flotilla/internal/kubeconfig"
	"github.com/flotilla-sh/flotilla/pkg/module/local"
)

// serveLocal registers the server's own cluster, which need not be reachable yet.
func (d *daemon) serveLocal(ctx context.Context) error {
	config, err := kubeconfig.Load(d.settings.Store.Kubeconfig)
	if err != nil {
		return err
	}
	module, err := local.New(config, local.Options{Logger: d.log.Named("local"), DriftInterval: d.settings.DriftInterval})
	if err != nil {
		return err
	}
	return d.clusters.ServeLocal(ctx, d.settings.LocalCluster, module, kubeconfig.ServerVersion(ctx, config))
}
