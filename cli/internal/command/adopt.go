package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (a *app) adopt() *cobra.Command {
	var f submitFlags
	var all, force bool
	var helm2 tillerFlags
	change := func(release *flotillav1.ReleaseRef) *flotillav1.Change {
		return &flotillav1.Change{Request: &flotillav1.Change_Adopt{
			Adopt: &flotillav1.AdoptReleaseRequest{Release: release, Submit: f.options(), Force: force, Tiller: helm2.storage()},
		}}
	}
	cmd := &cobra.Command{
		Use:   "adopt (RELEASE | --all)",
		Short: "Take over a Helm release with its history",
		Long: `Take over a release that Helm 3 or 4 made, with its history. No object of the
release is written to, and Helm can still work on it.

With --from-tiller the history is Helm 2's. Records for the present Helm are
written, and Tiller's own are left as they are: stop Tiller first.`,
		Example: `  flotilla adopt web --cluster edge-1 -n shop
  flotilla adopt --all --cluster edge-1
  flotilla adopt web --from-tiller --cluster edge-1 -n shop`,
		Args:              arguments(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if all == (len(args) == 1) {
				return errors.New("give either a release's name or --all")
			}
			if err := cmp.Or(helm2.check(cmd.Flags()), f.check()); err != nil {
				return err
			}
			return a.onEach(cmd.Context(), job{submit: &f, run: func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error {
				if !all {
					release.Name = args[0]
					err := a.conclude(a.submit(ctx, c, &f, change(release)))
					if problem.Is(err, problem.ReleaseNotFound) && a.namedNamespace(cmd) == "" {
						return fmt.Errorf("%w; if it is in another namespace, add -n", err)
					}
					return err
				}
				found, err := c.Releases().ListAdoptable(ctx, &flotillav1.ListAdoptableRequest{Cluster: release.GetCluster(), Namespace: a.namedNamespace(cmd), Tiller: helm2.storage()})
				if err != nil {
					return err
				}
				a.warn(found.GetWarnings()...)
				var changes []*flotillav1.Change
				for _, release := range found.GetReleases() {
					changes = append(changes, change(release))
				}
				if len(changes) == 0 {
					a.tell("There is no release that only Helm knows.")
				}
				return a.submitAll(ctx, c, &f, changes, goPastFailure)
			}})
		},
	}
	f.add(cmd.Flags())
	cmd.Flags().BoolVar(&all, "all", false, "adopt every release that only Helm knows, in all namespaces unless one is named")
	cmd.Flags().BoolVar(&force, "force", false, "take Helm's history even if it clashes with Flotilla's, or ends in a pending revision")
	helm2.add(cmd.Flags())
	a.addAllNamespaces(cmd)
	return a.onClusters(cmd)
}
