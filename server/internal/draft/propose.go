package draft

import (
	"context"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// Proposal is one release's part of a plan, in one cluster.
type Proposal struct {
	// Group has all but the names of the release and its clusters.
	Group *flotillav1.PlanGroup
	// Planned is nil if nothing would change.
	Planned *storev1.Planned
	// Deployed is the number of the revision that is deployed now, or 0.
	Deployed int32

	command *modulev1.Command
}

// Promise returns what the releases that depend on this one can count on.
func (p *Proposal) Promise() (Promise, error) { return promiseOf(p.command) }

// Propose drafts an upgrade, compares it with the live objects, and stores what
// it takes to carry out exactly that later. It uses up the situation. secretValues
// points to those of the request's values that were read from Secrets.
func (d *Drafter) Propose(ctx context.Context, situation *survey.Situation, req Request, promised Promise, secretValues []string) (*Proposal, error) {
	latest := release.Latest(situation.History)
	baseline := release.BaselineOf(latest.GetSummary())
	p := &Proposal{
		Group:    &flotillav1.PlanGroup{Outcome: flotillav1.PlanOutcome_PLAN_OUTCOME_UNCHANGED},
		Deployed: release.Latest(situation.History, release.Deployed).GetSummary().GetNumber(),
	}
	draft := d.start(situation, req, flotillav1.PreviewMode_PREVIEW_MODE_UNSPECIFIED)
	draft.promised, draft.Warnings = promised, slices.Clone(situation.History.GetNotices())
	if err := draft.choose(ctx); err != nil {
		return nil, err
	}
	rendersTheSame, err := draft.weigh(ctx, latest, p.Group)
	if err != nil {
		return nil, err
	}
	secretValues = slices.Concat(secretValues, draft.Content.GetSecretValues())
	draft.Content.SecretValues = slices.Compact(slices.Sorted(slices.Values(secretValues)))
	if p.command, _, err = draft.command(ctx); err != nil {
		return nil, err
	}

	// An ignored field is no reason for a revision, but one made for another reason sets it too.
	if ignore := draft.Revision.GetDrift().GetIgnore(); rendersTheSame && len(p.Group.GetAlsoChanges()) == 0 && len(ignore) > 0 {
		if result, err := draft.diff(ctx, p.command, ignore); err != nil || len(result.GetDiffs()) == 0 {
			p.Group = unchanged(draft)
			return p, err
		}
	}
	result, err := draft.diff(ctx, p.command, nil)
	if err != nil {
		return nil, err
	}
	draft.formerSecrets.Hide(result.GetDiffs())
	draft.Warnings = append(draft.Warnings, result.GetWarnings()...)
	if len(result.GetDiffs()) == 0 && len(p.Group.GetAlsoChanges()) == 0 && draft.Verb == flotillav1.Verb_VERB_UPGRADE {
		p.Group = unchanged(draft)
		return p, nil
	}

	group := p.Group
	group.Outcome, group.Verb, group.ToChart = flotillav1.PlanOutcome_PLAN_OUTCOME_CHANGE, draft.Verb, draft.Revision.GetChart()
	group.Objects, group.Hooks, group.Warnings = result.GetDiffs(), hooksOf(p.command), draft.Warnings
	p.Planned = &storev1.Planned{Baseline: baseline}
	if p.Planned.Basis, err = d.ledger.Save(ctx, result.GetBasis()); err != nil {
		return nil, err
	}
	p.Planned.Rendering, err = draft.freeze(ctx)
	return p, err
}

func unchanged(d *Draft) *flotillav1.PlanGroup {
	chart := d.Revision.GetChart()
	return &flotillav1.PlanGroup{Outcome: flotillav1.PlanOutcome_PLAN_OUTCOME_UNCHANGED, FromChart: chart, ToChart: chart, Warnings: d.Warnings}
}

func (d *Draft) diff(ctx context.Context, cmd *modulev1.Command, ignore []*flotillav1.IgnoreRule) (*modulev1.Result, error) {
	compare := d.comparison()
	compare.Ignore = ignore
	result, err := d.dryRun(ctx, cmd, compare)
	if err != nil {
		return nil, err
	}
	return result, problem.FromProto(result.GetProblem())
}

func hooksOf(cmd *modulev1.Command) (hooks []*flotillav1.PlannedHook) {
	for _, step := range cmd.GetPlan().GetSteps() {
		for _, hook := range step.GetHooks().GetHooks() {
			hooks = append(hooks, &flotillav1.PlannedHook{Event: step.GetHooks().GetEvent(), Kind: hook.GetKind(), Name: hook.GetName()})
		}
	}
	return hooks
}
