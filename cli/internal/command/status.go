package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (a *app) status() *cobra.Command {
	var revision revisionNumber
	cmd := &cobra.Command{
		Use:   "status RELEASE",
		Short: "Show a release and the live state of its objects",
		Long: `Show a release, its unfinished operations and the live state of its objects.
For an offline cluster it shows what the server knows, and how old that is.`,
		Example: `  flotilla status web --cluster edge-1
  flotilla status web --cluster edge-1 --revision 2 -o json`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.onEach(cmd.Context(), job{release: args[0], run: func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error {
				full := a.format != view.Table
				status, err := c.Releases().GetReleaseStatus(ctx, &flotillav1.GetReleaseStatusRequest{Release: release, Revision: int32(revision), FullObjects: full})
				if err != nil {
					return err
				}
				a.warn(status.GetWarnings()...)
				a.found(view.StatusLine(status))
				var stored view.Stored
				if full {
					stored, err = c.Releases().GetReleaseContent(ctx, &flotillav1.GetReleaseContentRequest{Release: release, Revision: status.GetRevision().GetNumber()})
					if problem.Is(err, problem.PermissionDenied) {
						a.warn("values, manifests and notes are left out, as your role may not read them")
					} else if err != nil {
						return err
					}
				}
				return a.printer().Status(status, stored.GetContent())
			}})
		},
	}
	revision.add(cmd.Flags())
	return a.onClusters(cmd)
}
