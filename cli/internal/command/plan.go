package command

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type planFlags struct {
	upgradeFlags
	strategyFlags
	reportFlags
	retries int32
	test    bool
	ttl     time.Duration
	// release has the flags that describe a release, which a fleet file does instead.
	release *pflag.FlagSet
}

func (a *app) plan() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan {RELEASE CHART | -f FLEETFILE}",
		Short: "Show and save what a change would do to many clusters",
		Long: `Show what a change would do to the live objects of each cluster, and save that
as a plan for flotilla apply. No cluster is changed.

With a release and a chart it takes the flags of upgrade, and installs what is
missing. With no arguments, -f is a fleet file: --cluster or --cluster-selector
narrows it, and the flags for the rollout replace what it says.

With waves, a cluster is done only once it is ready, unless --wait=false is set.

Exit status: 1 if the change would fail anywhere, and otherwise 0. With
--detailed-exitcode: 2 for changes, and 4 for none but with clusters unplanned.`,
		Example: `  flotilla plan web ./chart --cluster-selector env=prod --set image.tag=1.5
  flotilla plan web ./chart --cluster-selector env=prod --wave canary:1 --wave 25% --soak 15m
  flotilla plan -f fleet.yaml -o markdown --detailed-exitcode`,
		Annotations:       map[string]string{printsMarkdown: "true"},
		ValidArgsFunction: thenFiles(a.completeReleases),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if kind := filepath.Ext(args[0]); len(args) == 1 && (kind == ".yaml" || kind == ".yml") {
				return fmt.Errorf("a fleet file goes after -f: flotilla plan -f %s", args[0])
			}
			return arguments(2, 2)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.makePlan(cmd.Context(), &f, args) },
	}
	f.addPlanning(cmd.Flags())
	cmd.AddCommand(a.planShow())
	return cmd
}

func (f *planFlags) addPlanning(flags *pflag.FlagSet) {
	f.release = pflag.NewFlagSet("release", pflag.ContinueOnError)
	f.addUpgrading(f.release)
	f.release.Int32Var(&f.retries, "retries", 0, "how often to try a failed change or test again on a cluster, at most 10")
	f.release.BoolVar(&f.test, "test", false, "run the chart's tests on each cluster once the release is ready")
	f.install, f.release.Lookup("install").DefValue = true, "true"
	f.release.Lookup("values").Usage = "with no arguments, the fleet file; otherwise " + f.release.Lookup("values").Usage
	f.release.Lookup("offline").Usage = "if a cluster that was planned is offline at its turn: fail, or defer it until it is back"
	f.release.Lookup("timeout").Usage = "how long the rollout waits for each hook, and for readiness"
	// A plan prints no notes, as this flag asks.
	f.release.Lookup("hide-notes").Hidden = true
	for name, reason := range map[string]string{
		"dry-run":         "a plan changes nothing",
		"hide-secret":     "a plan always hides the data of Secrets",
		"detach":          "give it to flotilla apply",
		"idempotency-key": "give it to flotilla apply",
	} {
		flag := f.release.Lookup(name)
		flag.Hidden, flag.Annotations = true, map[string][]string{refusedAs: {reason}}
	}
	flags.AddFlagSet(f.release)
	f.addStrategy(flags)
	f.addReport(flags)
	lifetimeVar(flags, &f.ttl, "ttl", day, "how long the plan can be applied, at most 30d")
}

func (a *app) makePlan(ctx context.Context, f *planFlags, args []string) error {
	if err := errors.Join(f.check(), f.checkStrategy()); err != nil {
		return err
	}
	if f.ttl <= 0 {
		return errors.New("--ttl must be above zero")
	}
	describe := a.fleetRequest
	if len(args) > 0 {
		describe = func(ctx context.Context, f *planFlags) (*flotillav1.CreatePlanRequest, [][]byte, error) {
			return a.releaseRequest(ctx, f, args[0], args[1])
		}
	}
	request, content, err := describe(ctx, f)
	if err != nil {
		return err
	}
	request.Ttl = durationpb.New(f.ttl)
	c, err := a.connect()
	if err != nil {
		return err
	}
	plan, err := c.CreatePlan(ctx, request, content...)
	if err != nil {
		return err
	}
	if err := a.printer().FleetPlan(plan, f.full, ""); err != nil {
		return err
	}
	return f.status(plan)
}
