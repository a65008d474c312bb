package command

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) drift() *cobra.Command {
	var detailed bool
	cmd := &cobra.Command{
		Use:   "drift [RELEASE]",
		Short: "Show what others have changed in releases' objects",
		Long: `Show the fields in which live objects differ from their release, with both
values, who changed them and when.

Given a release, this compares it now, in every cluster that has it unless some
are chosen. Otherwise it shows what the agents have noticed, in all namespaces
unless one is named. If a release can't be compared, the exit status is 4.`,
		Example: `  flotilla drift
  flotilla drift web -n shop --cluster edge-1
  flotilla drift web -n shop --cluster-selector env=prod --detailed-exitcode -o json`,
		Args:              arguments(0, 1),
		ValidArgsFunction: firstOnly(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var reports []*flotillav1.DriftReport
			switch stored := len(args) == 0; {
			case stored:
				reports, err = gatherClusters(cmd.Context(), a, func(ctx context.Context, c *client.Client, cluster string) ([]*flotillav1.DriftReport, error) {
					return collect(c.ListDrift(ctx, &flotillav1.ListDriftRequest{Cluster: cluster, Namespace: a.namedNamespace(cmd)}), 0)
				})
			case a.allNamespaces:
				err = errors.New("a release is in one namespace: leave out either its name or --all-namespaces")
			default:
				reports, err = a.checkDrift(cmd.Context(), args[0])
			}
			if err == nil {
				err = a.printer().Drift(reports, len(args) == 0)
			}
			switch {
			case err != nil:
				return err
			case slices.ContainsFunc(reports, func(r *flotillav1.DriftReport) bool { return r.GetUncheckedBecause() != "" }):
				return incomplete("Not every release could be compared with its cluster.")
			case detailed && slices.ContainsFunc(reports, func(r *flotillav1.DriftReport) bool { return r.GetSummary() != nil }):
				return exitStatus(statusPending)
			}
			return nil
		},
	}
	a.addAllNamespaces(cmd)
	cmd.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with status 2 if there is drift")
	return cmd
}

func (a *app) checkDrift(ctx context.Context, name string) ([]*flotillav1.DriftReport, error) {
	c, releases, err := a.whereInstalled(ctx, name)
	if err != nil {
		return nil, err
	}
	return gather(ctx, releases, func(ctx context.Context, release *flotillav1.ReleaseRef) ([]*flotillav1.DriftReport, error) {
		response, err := c.Drift().CheckDrift(ctx, &flotillav1.CheckDriftRequest{Release: release})
		return []*flotillav1.DriftReport{response.GetReport()}, elsewhere(ctx, c, release, err)
	})
}
