package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) cluster() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "cluster",
		Aliases: []string{"clusters"},
		Short:   "Add, label, upgrade and remove clusters",
		Example: `  flotilla cluster add edge-1 --label env=prod
  flotilla cluster list`,
	}, a.clusterAdd(), a.clusterList(), a.clusterShow(), a.clusterLabel(), a.clusterUpgrade(), a.clusterRemove())
}

func (a *app) clusterList() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List clusters, and whether each is online",
		Example: `  flotilla cluster list
  flotilla cluster list --cluster-selector env=prod -o json`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			var clusters []*flotillav1.Cluster
			var err error
			// A default cluster in the config must not hide the others.
			if a.typed["cluster"] {
				clusters, err = gatherClusters(ctx, a, func(ctx context.Context, c *client.Client, name string) ([]*flotillav1.Cluster, error) {
					found, err := c.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: name})
					return []*flotillav1.Cluster{found.GetCluster()}, err
				})
			} else {
				clusters, err = listClusters(ctx, c, a.selector)
			}
			if err != nil {
				return err
			}
			return a.printer().Clusters(clusters)
		}),
	}
}

func (a *app) clusterShow() *cobra.Command {
	return &cobra.Command{
		Use:               "show NAME",
		Short:             "Show one cluster",
		Example:           `  flotilla cluster show edge-1`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeClusters),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			found, err := c.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: args[0]})
			if err != nil {
				return err
			}
			return a.printer().Cluster(found.GetCluster())
		}),
	}
}

func (a *app) clusterLabel() *cobra.Command {
	return &cobra.Command{
		Use:               "label NAME (KEY=VALUE | KEY-)...",
		Short:             "Set or remove a cluster's labels",
		Example:           `  flotilla cluster label edge-1 env=prod canary-`,
		Args:              arguments(2, anyNumber),
		ValidArgsFunction: firstOnly(a.completeClusters),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			request := &flotillav1.LabelClusterRequest{Name: args[0], Set: map[string]string{}}
			for _, arg := range args[1:] {
				if key, value, ok := strings.Cut(arg, "="); ok {
					request.Set[key] = value
				} else if key, ok := strings.CutSuffix(arg, "-"); ok {
					request.Remove = append(request.Remove, key)
				} else {
					return fmt.Errorf("label %q: use KEY=VALUE to set it, or KEY- to remove it", arg)
				}
			}
			labelled, err := c.Clusters().LabelCluster(ctx, request)
			if err != nil {
				return err
			}
			return a.printer().Cluster(labelled.GetCluster())
		}),
	}
}
