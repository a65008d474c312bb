package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) history() *cobra.Command {
	var limit int32
	var showRollback bool
	cmd := &cobra.Command{
		Use:     "history RELEASE",
		Aliases: []string{"hist"},
		Short:   "List the revisions of a release",
		Example: `  flotilla history web --cluster edge-1
  flotilla history web --cluster edge-1 --max 3 -o json`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.onEach(cmd.Context(), job{release: args[0], run: func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error {
				history, err := c.Releases().GetReleaseHistory(ctx, &flotillav1.GetReleaseHistoryRequest{Release: release, Max: max(limit, 0)})
				if err != nil {
					return err
				}
				return a.printer().History(history.GetRevisions(), showRollback)
			}})
		},
	}
	cmd.Flags().Int32Var(&limit, "max", 256, "show only this many of the newest revisions, 0 for all")
	cmd.Flags().BoolVar(&showRollback, "show-rollback-revision", false, "add a column for the revision that a rollback copied")
	return a.onClusters(cmd)
}
