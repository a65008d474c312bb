package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (a *app) apply() *cobra.Command {
	var submit submitFlags
	cmd := &cobra.Command{
		Use:   "apply PLAN",
		Short: "Roll a plan out",
		Long: `Check that nothing has changed since the plan, and roll it out. The rollout
runs on the server, whether or not the CLI stays to watch. While it is under way
or halted, applying its plan again joins it.

` + rolloutStatuses,
		Example: `  flotilla apply PLAN
  flotilla apply PLAN --offline=defer --detach`,
	}
	a.steering(cmd, func(ctx context.Context, c *client.Client, id string, options client.RolloutOptions) (*flotillav1.Rollout, error) {
		if err := submit.check(); err != nil {
			return nil, err
		}
		request := &flotillav1.ApplyPlanRequest{PlanId: id, IdempotencyKey: submit.key}
		switch {
		case cmd.Flags().Changed("offline"):
			request.DeferFor = durationpb.New(submit.options().GetDeferFor().AsDuration())
		case a.typed["offline-expiry"]:
			return nil, errors.New("--offline-expiry needs --offline=defer")
		}
		rollout, err := c.ApplyPlan(ctx, request, options)
		if problem.Is(err, problem.Stale) {
			a.tell("Error: %s", err)
			return nil, exitStatus(statusStale)
		}
		return rollout, err
	})
	cmd.Args, cmd.ValidArgsFunction = oneID(planID), cobra.NoFileCompletions
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w: charts, values and fleet files go to flotilla plan, and its ID comes here (see flotilla apply --help)", err)
	})
	submit.addDeferring(cmd.Flags())
	offline := cmd.Flags().Lookup("offline")
	offline.Usage, offline.DefValue = "if a cluster is offline at its turn: fail, or defer it until it is back (default as in the plan)", ""
	cmd.Flags().StringVar(&submit.key, "idempotency-key", "", "repeating the command with the same key gives its rollout, even once that has ended")
	return cmd
}
