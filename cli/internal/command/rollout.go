package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/present"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) rollout() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "rollout",
		Aliases: []string{"rollouts"},
		Short:   "Follow, steer and undo rollouts",
		Long: `A rollout is a plan being carried out. The commands that change one, and watch,
wait until it is at rest: until it has ended, or needs someone to act or a
cluster to come back. Ctrl-C only stops the waiting.

` + rolloutStatuses,
		Example: `  flotilla rollout list
  flotilla rollout resume ID --retry-failed
  flotilla rollout undo ID`,
	}, a.rolloutList(), a.rolloutStatus(), a.rolloutWatch(), a.rolloutApprove(), a.rolloutPause(), a.rolloutResume(), a.rolloutUndo())
}

func (a *app) rolloutList() *cobra.Command {
	var limit int
	var user string
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List rollouts, newest first",
		Example: `  flotilla rollout list
  flotilla rollout list --user ci`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE:           a.refuseClusters,
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			rollouts, err := collect(madeBy(user, c.ListRollouts(ctx, nil)), limit)
			if err != nil {
				return err
			}
			return a.printer().Rollouts(rollouts)
		}),
	}
	cmd.Flags().StringVar(&user, "user", "", "show only the rollouts that this user began")
	markTypedOnly(cmd.Flags(), "user")
	cmd.Flags().IntVarP(&limit, "max", "m", 100, "the most rollouts to show, 0 for all")
	return cmd
}

func (a *app) rolloutStatus() *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use:               "status ID",
		Aliases:           []string{"show"},
		Short:             "Show how far a rollout has come",
		Long:              "Show how far a rollout has come. The exit status is 0 whatever its state.",
		Example:           `  flotilla rollout status ID --full`,
		Args:              oneID(rolloutID),
		ValidArgsFunction: firstOnly(a.completeRollouts),
		PreRunE:           a.refuseClusters,
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			found, err := c.Rollouts().GetRollout(ctx, &flotillav1.GetRolloutRequest{Id: args[0]})
			if err != nil {
				return err
			}
			return a.printer().Rollout(found.GetRollout(), full)
		}),
	}
	cmd.Flags().BoolVar(&full, "full", false, "show every release in every cluster")
	return cmd
}

func (a *app) rolloutWatch() *cobra.Command {
	return a.steering(&cobra.Command{
		Use:     "watch ID",
		Short:   "Follow a rollout until it is at rest",
		Example: `  flotilla rollout watch ID`,
	}, func(ctx context.Context, c *client.Client, id string, options client.RolloutOptions) (*flotillav1.Rollout, error) {
		return c.WatchRollout(ctx, id, options)
	})
}

func (a *app) rolloutApprove() *cobra.Command {
	var wave string
	cmd := a.steering(&cobra.Command{
		Use:     "approve ID",
		Short:   "Let the wave that waits for approval begin",
		Example: `  flotilla rollout approve ID --only prod`,
	}, func(ctx context.Context, c *client.Client, id string, options client.RolloutOptions) (*flotillav1.Rollout, error) {
		return c.ApproveRollout(ctx, &flotillav1.ApproveRolloutRequest{Id: id, Wave: wave}, options)
	})
	cmd.Flags().StringVar(&wave, "only", "", "refuse unless the wave that waits has this name")
	return cmd
}

func (a *app) rolloutPause() *cobra.Command {
	return a.steering(&cobra.Command{
		Use:     "pause ID",
		Short:   "Begin nothing more, and let what is under way finish",
		Example: `  flotilla rollout pause ID`,
	}, func(ctx context.Context, c *client.Client, id string, options client.RolloutOptions) (*flotillav1.Rollout, error) {
		return c.PauseRollout(ctx, &flotillav1.PauseRolloutRequest{Id: id}, options)
	})
}

func (a *app) rolloutResume() *cobra.Command {
	request := &flotillav1.ResumeRolloutRequest{}
	cmd := a.steering(&cobra.Command{
		Use:   "resume ID",
		Short: "Go on after a pause or a halt",
		Long:  "Go on after a pause or a halt. A halted rollout needs --retry-failed or --skip-failed.",
		Example: `  flotilla rollout resume ID
  flotilla rollout resume ID --retry-failed`,
	}, func(ctx context.Context, c *client.Client, id string, options client.RolloutOptions) (*flotillav1.Rollout, error) {
		if request.GetRetryFailed() && request.GetSkipFailed() {
			return nil, errors.New("use either --retry-failed or --skip-failed, not both")
		}
		request.Id = id
		return c.ResumeRollout(ctx, request, options)
	})
	cmd.Flags().BoolVar(&request.RetryFailed, "retry-failed", false, "try the failed releases again, as they were planned")
	cmd.Flags().BoolVar(&request.SkipFailed, "skip-failed", false, "leave the failed releases as they are, and go on with the others")
	return cmd
}

func (a *app) rolloutUndo() *cobra.Command {
	return a.steering(&cobra.Command{
		Use:   "undo ID",
		Short: "Stop a rollout, and take back what it did",
		Long: `Stop a rollout for good. Each release that it changed returns to its own earlier
revision, or is uninstalled if it was new, and deferred work is dropped. A release
that someone has changed since is left alone. Running it again retries what failed.`,
		Example: `  flotilla rollout undo ID`,
	}, func(ctx context.Context, c *client.Client, id string, options client.RolloutOptions) (*flotillav1.Rollout, error) {
		return c.UndoRollout(ctx, &flotillav1.UndoRolloutRequest{Id: id}, options)
	})
}

func (a *app) completeRollouts(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, func(ctx context.Context, c *client.Client) (ids []string, err error) {
		recent, err := c.Rollouts().ListRollouts(ctx, &flotillav1.ListRolloutsRequest{})
		for _, rollout := range recent.GetRollouts() {
			ids = append(ids, cobra.CompletionWithDesc(rollout.GetId(), present.RolloutState(rollout)+": "+view.Abridge(rollout.GetReleases(), 3)))
		}
		return ids, err
	})
}
