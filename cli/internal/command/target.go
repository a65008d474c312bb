package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// selected returns the clusters that the flags choose, in order, or nil if they
// are silent. It calls the server only for a selector.
func (a *app) selected(ctx context.Context, c *client.Client) ([]string, error) {
	switch {
	case len(a.clusters) > 0 && a.selector != "":
		return nil, errors.New("use either --cluster or --cluster-selector, not both")
	case slices.Contains(a.clusters, ""),
		len(a.clusters) == 0 && a.selector == "" && a.hasTarget():
		// An unset shell variable must not come to mean the whole fleet.
		return nil, errors.New("--cluster and --cluster-selector must not be empty")
	case a.selector == "":
		return slices.Compact(slices.Sorted(slices.Values(a.clusters))), nil
	}
	names, err := clusterNames(ctx, c, a.selector)
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("--cluster-selector %q matches no cluster: see flotilla cluster list", a.selector)
	}
	return names, err
}

// hasTarget reports whether the flags choose a cluster, or try to.
func (a *app) hasTarget() bool {
	return len(a.clusters) > 0 || a.selector != "" || a.typedTarget()
}

// typedTarget is hasTarget for the command line alone, without defaults.
func (a *app) typedTarget() bool { return a.typed["cluster"] || a.typed["cluster-selector"] }

func (a *app) addAllNamespaces(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&a.allNamespaces, "all-namespaces", "A", false, "look in every namespace, whatever -n says")
}

// namedNamespace returns the namespace if the user has named one, and otherwise "" for all.
func (a *app) namedNamespace(cmd *cobra.Command) string {
	if a.allNamespaces || !cmd.Flags().Changed("namespace") && a.namespace == "default" {
		return ""
	}
	return a.namespace
}

// targets are the clusters that a command acts on.
type targets struct {
	client   *client.Client
	clusters []string
	// several goes by the flags and not by what they match, so that a script
	// can tell the shape of the output from its command line.
	several bool
}

// releaseTargets starts dialling the server, and returns the clusters that the
// flags choose, of which there must be some. Several are known to exist.
func (a *app) releaseTargets(ctx context.Context) (targets, error) {
	c, err := a.connect()
	if err != nil {
		return targets{}, err
	}
	clusters, err := a.selected(ctx, c)
	switch {
	case err != nil:
	case len(clusters) == 0:
		err = noCluster(ctx, c)
	case len(a.clusters) > 1:
		err = checkClusters(ctx, c, clusters)
	}
	return targets{client: c, clusters: clusters, several: !a.oneCluster()}, err
}

// oneCluster reports whether the flags name a single cluster.
func (a *app) oneCluster() bool { return len(a.clusters) == 1 }

// noCluster returns the error for flags that choose none.
func noCluster(ctx context.Context, c *client.Client) error {
	clusters, err := clusterNames(ctx, c, "")
	if err != nil {
		return fmt.Errorf("--cluster is required, and the clusters can't be listed: %w", err)
	}
	if len(clusters) == 0 {
		return errors.New("--cluster is required, and the server has none yet: see flotilla cluster add --help")
	}
	return fmt.Errorf("--cluster is required: choose among %s, or by label with --cluster-selector", some(clusters))
}

// checkClusters keeps a misspelt name from leaving a change on all clusters but one.
func checkClusters(ctx context.Context, c *client.Client, names []string) error {
	unknown, err := gather(ctx, names, func(ctx context.Context, name string) ([]string, error) {
		_, err := c.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: name})
		if problem.Is(err, problem.ClusterNotFound) {
			return []string{name}, nil
		}
		return nil, err
	})
	if len(unknown) > 0 {
		return problem.New(problem.ClusterNotFound, "cluster not found: %s; nothing was done on any cluster: see flotilla cluster list", some(unknown))
	}
	return err
}

// whereInstalled returns a release in each cluster that is named or, failing
// that, in those of the selector's or the fleet's that have it.
func (a *app) whereInstalled(ctx context.Context, name string) (*client.Client, []*flotillav1.ReleaseRef, error) {
	c, err := a.connect()
	if err != nil {
		return nil, nil, err
	}
	clusters, err := a.selected(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	var releases []*flotillav1.ReleaseRef
	if len(a.clusters) > 0 {
		for _, cluster := range clusters {
			releases = append(releases, &flotillav1.ReleaseRef{Cluster: cluster, Namespace: a.namespace, Name: name})
		}
		return c, releases, nil
	}
	if a.selector == "" {
		// The releases of a removed cluster are still listed, and can never be reached.
		if clusters, err = clusterNames(ctx, c, ""); err != nil {
			return nil, nil, err
		}
	}
	for revision, err := range c.ListReleases(ctx, &flotillav1.ListReleasesRequest{Namespace: a.namespace, Filter: exactly(name)}) {
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(clusters, revision.GetRelease().GetCluster()) && revision.GetStatus() != flotillav1.Status_STATUS_UNINSTALLED {
			releases = append(releases, revision.GetRelease())
		}
	}
	if len(releases) == 0 {
		return nil, nil, fmt.Errorf("release %q is not in namespace %s of any cluster that was chosen: add -n, or see flotilla list -A", name, a.namespace)
	}
	return c, releases, nil
}

// among returns the names that are also in a sorted list.
func among(names, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return !found
	})
}

// some lists names, but not a whole fleet's.
func some(names []string) string { return view.Abridge(names, 20) }

func listClusters(ctx context.Context, c *client.Client, selector string) ([]*flotillav1.Cluster, error) {
	return collect(c.ListClusters(ctx, &flotillav1.ListClustersRequest{Selector: selector, PageSize: largePage}), 0)
}

func clusterNames(ctx context.Context, c *client.Client, selector string) (names []string, _ error) {
	clusters, err := listClusters(ctx, c, selector)
	for _, cluster := range clusters {
		names = append(names, cluster.GetName())
	}
	return names, err
}
