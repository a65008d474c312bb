package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) eject() *cobra.Command {
	var f submitFlags
	cmd := &cobra.Command{
		Use:   "eject RELEASE",
		Short: "Hand a release over to Helm",
		Long: `Hand a release over to Helm: its latest revision is recorded in Helm's format if
it is not yet, and Flotilla forgets it. Its objects are left as they are.`,
		Example:           `  flotilla eject web --cluster edge-1 -n shop`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(); err != nil {
				return err
			}
			return a.onEach(cmd.Context(), job{release: args[0], submit: &f, run: func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error {
				request := &flotillav1.EjectReleaseRequest{Release: release, Submit: f.options()}
				return a.conclude(a.submit(ctx, c, &f, &flotillav1.Change{Request: &flotillav1.Change_Eject{Eject: request}}))
			}})
		},
	}
	f.add(cmd.Flags())
	return a.onClusters(cmd)
}
