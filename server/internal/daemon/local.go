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
	d.kit.Watch(config)
	module, err := local.New(config, local.Options{Logger: d.log.Named("local"), DriftInterval: d.settings.DriftInterval})
	if err != nil {
		return err
	}
	watched, err := d.kit.Executor(module, config)
	if err != nil {
		return err
	}
	return d.clusters.ServeLocal(ctx, d.settings.LocalCluster, watched, kubeconfig.ServerVersion(ctx, config))
}
