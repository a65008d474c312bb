package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// reportFlags belong to the commands that print a plan.
type reportFlags struct{ full, detailed bool }

func (f *reportFlags) addReport(flags *pflag.FlagSet) {
	flags.BoolVar(&f.full, "full", false, "leave nothing out of a long plan: every cluster, every diff and the content of new objects")
	flags.BoolVar(&f.detailed, "detailed-exitcode", false, "exit with 2 if there are changes, and with 4 if there are none but clusters are unplanned")
}

func (f *reportFlags) status(plan *flotillav1.Plan) error {
	failed := slices.IndexFunc(plan.GetGroups(), func(g *flotillav1.PlanGroup) bool {
		return g.GetOutcome() == flotillav1.PlanOutcome_PLAN_OUTCOME_FAILED
	})
	switch counts := view.CountPlan(plan); {
	case failed >= 0:
		group := plan.GetGroups()[failed]
		return fmt.Errorf("plan %s can't be applied: release %s on cluster %s: %s", plan.GetId(), group.GetName(), group.GetClusters()[0], group.GetProblem().GetMessage())
	case f.detailed && counts.Changed > 0:
		return exitStatus(statusPending)
	case f.detailed && counts.Unplanned > 0:
		return exitStatus(statusIncomplete)
	}
	return nil
}

func (a *app) planShow() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "show PLAN",
		Short: "Print a saved plan",
		Long:  "Print a saved plan, or with --cluster or --cluster-selector what it does to some clusters.",
		Example: `  flotilla plan show PLAN -o markdown
  flotilla plan show PLAN --cluster edge-1 --full`,
		Annotations:       map[string]string{printsMarkdown: "true"},
		Args:              oneID(planID),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			found, err := c.Plans().GetPlan(ctx, &flotillav1.GetPlanRequest{Id: args[0]})
			if err != nil {
				return err
			}
			plan := found.GetPlan()
			// A default cluster from the config must not hide the others from a review.
			if a.typedTarget() {
				if err := a.focus(ctx, c, plan); err != nil {
					return err
				}
			}
			// A plan that has not been applied has no rollout.
			applied, _ := c.Rollouts().GetRollout(ctx, &flotillav1.GetRolloutRequest{Id: rolloutID + strings.TrimPrefix(plan.GetId(), planID)})
			if err := a.printer().FleetPlan(plan, f.full, applied.GetRollout().GetId()); err != nil || !f.detailed {
				return err
			}
			return f.status(plan)
		}),
	}
	f.addReport(cmd.Flags())
	return cmd
}

// focus takes the clusters that the flags don't choose out of a plan's groups.
func (a *app) focus(ctx context.Context, c *client.Client, plan *flotillav1.Plan) error {
	chosen, err := a.selected(ctx, c)
	if err != nil {
		return err
	}
	all := view.CountPlan(plan).Clusters
	plan.Groups = slices.DeleteFunc(plan.Groups, func(g *flotillav1.PlanGroup) bool {
		g.Clusters = among(g.GetClusters(), chosen)
		return len(g.GetClusters()) == 0
	})
	if len(plan.GetGroups()) == 0 {
		return fmt.Errorf("plan %s has none of these clusters: %s", plan.GetId(), some(chosen))
	}
	a.tell("Showing %d of the plan's %d clusters.", view.CountPlan(plan).Clusters, all)
	return nil
}
