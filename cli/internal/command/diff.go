package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/present"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (a *app) diff() *cobra.Command {
	var detailed bool
	cmd := &cobra.Command{
		Use:   "diff RELEASE [FROM [TO]]",
		Short: "Compare two revisions of a release, or two clusters",
		Long: `Compare two revisions of a release: the chart, the values given, and each field
of the objects and the hooks. Secrets' data and what values hold are not shown.

On one cluster, TO is by default the latest revision and FROM the one before.
With two clusters, FROM is on the first and TO on the second, by default the
latest of each. Stored revisions are compared, so a cluster may be offline.`,
		Example: `  flotilla diff web --cluster edge-1
  flotilla diff web 3 7 --cluster edge-1 -o markdown
  flotilla diff web --cluster staging --cluster edge-1 --detailed-exitcode`,
		Args:              arguments(1, 3),
		ValidArgsFunction: firstOnly(a.completeReleases),
		Annotations:       map[string]string{printsMarkdown: "true"},
		RunE: func(cmd *cobra.Command, args []string) error {
			numbers := make([]revisionNumber, len(args)-1)
			for i, arg := range args[1:] {
				if err := numbers[i].Set(arg); err != nil {
					return fmt.Errorf("invalid revision %q: %w", arg, err)
				}
			}
			c, sides, err := a.sides(cmd.Context(), args[0], numbers)
			if err != nil {
				return err
			}
			stored, err := gather(cmd.Context(), sides, func(ctx context.Context, side *flotillav1.GetReleaseContentRequest) ([]view.Stored, error) {
				found, err := c.Releases().GetReleaseContent(ctx, side)
				return []view.Stored{found}, elsewhere(ctx, c, side.GetRelease(), err)
			})
			if err != nil {
				return err
			}
			comparison, err := present.Compare(stored[0], stored[1])
			if err == nil {
				err = a.printer().Comparison(comparison)
			}
			if err == nil && detailed && comparison.Differs() {
				return exitStatus(statusPending)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with status 2 if there is a difference")
	return cmd
}

// sides returns the requests for the two revisions to compare. A number that
// is missing or 0 has its default.
func (a *app) sides(ctx context.Context, name string, numbers []revisionNumber) (*client.Client, []*flotillav1.GetReleaseContentRequest, error) {
	t, err := a.releaseTargets(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case len(t.clusters) > 2:
		return nil, nil, fmt.Errorf("diff compares one cluster or two, and %d are chosen (%s): see flotilla list --skew for a fleet", len(t.clusters), some(t.clusters))
	case len(t.clusters) == 2 && len(numbers) == 1:
		return nil, nil, errors.New("with two clusters, give a revision for each or for neither")
	case len(t.clusters) == 2 && len(a.clusters) > 0 && a.clusters[0] != t.clusters[0]:
		slices.Reverse(t.clusters)
	}
	side := func(cluster string) *flotillav1.GetReleaseContentRequest {
		return &flotillav1.GetReleaseContentRequest{Release: &flotillav1.ReleaseRef{Cluster: cluster, Namespace: a.namespace, Name: name}}
	}
	sides := []*flotillav1.GetReleaseContentRequest{side(t.clusters[0]), side(t.clusters[len(t.clusters)-1])}
	for i, number := range numbers {
		sides[i].Revision = int32(number)
	}
	if len(t.clusters) == 1 && sides[0].GetRevision() == 0 {
		err = findPrevious(ctx, t.client, sides[0], sides[1])
	}
	return t.client, sides, err
}

// findPrevious numbers both sides from one reading of the history, which may have gaps.
func findPrevious(ctx context.Context, c *client.Client, from, to *flotillav1.GetReleaseContentRequest) error {
	history, err := c.Releases().GetReleaseHistory(ctx, &flotillav1.GetReleaseHistoryRequest{Release: to.GetRelease()})
	if err != nil {
		return elsewhere(ctx, c, to.GetRelease(), err)
	}
	for _, r := range slices.Backward(history.GetRevisions()) {
		if to.GetRevision() == 0 {
			to.Revision = r.GetNumber()
		} else if r.GetNumber() < to.GetRevision() {
			from.Revision = r.GetNumber()
			return nil
		}
	}
	return problem.New(problem.NotFound, "release %q on cluster %s has no revision before %d: name a second cluster, or see flotilla get manifest",
		to.GetRelease().GetName(), to.GetRelease().GetCluster(), to.GetRevision())
}
