package command

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) suspend() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "suspend RELEASE",
		Short: "Hold a release as it is",
		Long: `Hold a release as it is: its drift is still reported but not corrected, and
changes to it are refused until it is resumed. An operation that has begun goes
on. The cluster need not be online.`,
		Example:           `  flotilla suspend web --cluster edge-1 --reason "debugging the checkout"`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.holdEach(cmd.Context(), args[0], func(ctx context.Context, c *client.Client, release *flotillav1.ReleaseRef) (view.Hold, error) {
				response, err := c.Drift().SuspendRelease(ctx, &flotillav1.SuspendReleaseRequest{Release: release, Reason: reason})
				return view.Hold{Release: release, Suspension: response.GetSuspension()}, err
			})
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, for whoever finds the release suspended")
	return cmd
}

func (a *app) resume() *cobra.Command {
	return &cobra.Command{
		Use:               "resume RELEASE",
		Short:             "End a release's suspension",
		Long:              `End a release's suspension. If its drift mode is correct, what has drifted is put back now.`,
		Example:           `  flotilla resume web --cluster-selector env=prod`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.holdEach(cmd.Context(), args[0], func(ctx context.Context, c *client.Client, release *flotillav1.ReleaseRef) (view.Hold, error) {
				response, err := c.Drift().ResumeRelease(ctx, &flotillav1.ResumeReleaseRequest{Release: release})
				return view.Hold{Release: release, Suspension: response.GetSuspension(), Resumed: true}, err
			})
		},
	}
}

// holdEach goes on past a cluster that fails, and prints what it did to the others.
func (a *app) holdEach(ctx context.Context, name string, call func(context.Context, *client.Client, *flotillav1.ReleaseRef) (view.Hold, error)) error {
	if !a.hasTarget() {
		return errors.New("--cluster or --cluster-selector is required")
	}
	c, releases, err := a.whereInstalled(ctx, name)
	if err != nil {
		return err
	}
	failures := make([]error, len(releases))
	holds, err := gather(ctx, releases, func(ctx context.Context, release *flotillav1.ReleaseRef) (holds []view.Hold, _ error) {
		hold, err := call(ctx, c, release)
		if failures[slices.Index(releases, release)] = elsewhere(ctx, c, release, err); err == nil {
			holds = append(holds, hold)
		}
		return holds, nil
	})
	if len(holds) > 0 {
		err = a.printer().Holds(holds)
	}
	return errors.Join(append(failures, err)...)
}
