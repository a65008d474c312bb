package command

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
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
	return len(a.clusters) > 0 || a.selector != "" || a.typed["cluster"] || a.typed["cluster-selector"]
}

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

// target starts dialling the server, and returns the release of a name in the
// one cluster that the flags choose.
func (a *app) target(ctx context.Context, name string) (*client.Client, *flotillav1.ReleaseRef, error) {
	c, err := a.connect()
	if err != nil {
		return nil, nil, err
	}
	clusters, err := a.selected(ctx, c)
	switch {
	case err != nil:
		return nil, nil, err
	case len(clusters) == 1:
		return c, &flotillav1.ReleaseRef{Cluster: clusters[0], Namespace: a.namespace, Name: name}, nil
	case len(clusters) > 1:
		return nil, nil, fmt.Errorf("this command acts on one cluster, and %d are chosen (%s): run it once for each", len(clusters), some(clusters))
	}
	if clusters, err = clusterNames(ctx, c, ""); err != nil {
		return nil, nil, fmt.Errorf("--cluster is required, and the clusters can't be listed: %w", err)
	}
	if len(clusters) == 0 {
		return nil, nil, errors.New("--cluster is required, and the server has none yet: see flotilla cluster add --help")
	}
	return nil, nil, fmt.Errorf("--cluster is required: choose one of %s", some(clusters))
}

func clusterNames(ctx context.Context, c *client.Client, selector string) ([]string, error) {
	var names []string
	for cluster, err := range c.ListClusters(ctx, &flotillav1.ListClustersRequest{Selector: selector}) {
		if err != nil {
			return nil, err
		}
		names = append(names, cluster.GetName())
	}
	return names, nil
}

// some lists names, but not a whole fleet's.
func some(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// collect gathers a sequence, or with a limit above 0 at most that much of it.
func collect[Item any](sequence iter.Seq2[Item, error], limit int) ([]Item, error) {
	var items []Item
	for item, err := range sequence {
		if err != nil {
			return nil, err
		}
		if items = append(items, item); len(items) == limit {
			break
		}
	}
	return items, nil
}
