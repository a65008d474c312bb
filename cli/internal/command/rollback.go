package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) rollback() *cobra.Command {
	var f applyFlags
	cmd := &cobra.Command{
		Use:   "rollback RELEASE [REVISION]",
		Short: "Return a release to an earlier revision",
		Long: `Return a release to an earlier revision, which is copied to a new one.
Without REVISION, or with 0, that is the one before the latest.`,
		Example: `  flotilla rollback web --cluster edge-1
  flotilla rollback web 3 --cluster edge-1 --wait`,
		Args:              arguments(1, 2),
		ValidArgsFunction: firstOnly(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(); err != nil {
				return err
			}
			var to revisionNumber
			if len(args) == 2 {
				if err := to.Set(args[1]); err != nil {
					return fmt.Errorf("invalid revision %q: %w", args[1], err)
				}
			}
			return a.onEach(cmd.Context(), job{release: args[0], submit: f.changing(), run: func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error {
				change := &flotillav1.Change{Request: &flotillav1.Change_Rollback{Rollback: &flotillav1.RollbackReleaseRequest{
					Release:  release,
					Revision: int32(to),
					Apply:    f.applyOptions(),
					Run:      f.runOptions(),
					Record:   f.recordOptions(),
					Submit:   f.options(),
				}}}
				if !f.isDryRun() {
					return a.conclude(a.submit(ctx, c, &f.submitFlags, change))
				}
				preview, err := a.preview(ctx, c, f.preview(change))
				if err != nil {
					return err
				}
				return a.printer().Plans(preview)
			}})
		},
	}
	f.add(cmd.Flags())
	f.addReplacing(cmd.Flags())
	return a.onClusters(cmd)
}
