package draft

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// Recheck says whether a planned request would be refused as stale, once the
// releases that it depends on are in place. It uses up the situation.
func (d *Drafter) Recheck(ctx context.Context, situation *survey.Situation, req Request) error {
	definitions := &storev1.Definitions{}
	if err := d.ledger.Load(ctx, req.Planned.GetRendering().GetDefinitions(), definitions); err != nil {
		return err
	}
	draft := d.start(situation, req, flotillav1.PreviewMode_PREVIEW_MODE_UNSPECIFIED)
	draft.promised = Promise{Kinds: definitions.GetPromisedKinds(), Namespaces: definitions.GetPromisedNamespaces()}
	if err := draft.choose(ctx); err != nil {
		return err
	}
	draft.record = false
	cmd, _, err := draft.command(ctx)
	if err != nil {
		return err
	}
	return draft.checkBasis(ctx, cmd)
}

// freeze stores what was rendered, for thaw to use in its place.
func (d *Draft) freeze(ctx context.Context) (rendering *storev1.Rendering, err error) {
	rendering = &storev1.Rendering{ChartFiles: d.chartFiles, Chart: d.Revision.GetChart(), Reach: d.read, ValuesReach: d.valuesRead}
	if rendering.Content, err = d.ledger.Save(ctx, d.Content); err != nil {
		return nil, err
	}
	rendering.Definitions, err = d.ledger.Save(ctx, &storev1.Definitions{
		Crds: d.input.CRDs.Objects, Kinds: d.input.CRDs.Kinds, PromisedKinds: d.promised.Kinds, PromisedNamespaces: d.promised.Namespaces,
	})
	return rendering, err
}

func (d *Draft) thaw(ctx context.Context, rendering *storev1.Rendering) error {
	d.read, d.valuesRead = rendering.GetReach(), rendering.GetValuesReach()
	if err := d.req.Gate.Pass(slices.Concat(d.read, d.valuesRead), "the plan holds data from elsewhere"); err != nil {
		return err
	}
	definitions := &storev1.Definitions{}
	if err := d.ledger.Load(ctx, rendering.GetDefinitions(), definitions); err != nil {
		return err
	}
	d.input.CRDs = plan.CRDs{Objects: definitions.GetCrds(), Kinds: definitions.GetKinds(), Policy: d.req.crds}
	d.content, d.chartFiles, d.Revision.Chart = rendering.GetContent(), rendering.GetChartFiles(), rendering.GetChart()
	d.Content = &flotillav1.RevisionContent{}
	return d.ledger.Load(ctx, d.content, d.Content)
}

// checkBaseline refuses a planned request if the release has moved on.
func (d *Draft) checkBaseline() error {
	if d.req.Planned == nil {
		return nil
	}
	latest, planned := release.Latest(d.history()).GetSummary(), d.req.Planned.GetBaseline()
	now := release.BaselineOf(latest)
	if proto.Equal(now, planned) {
		return nil
	}
	since := "the plan"
	if d.req.Planned.GetRendering() == nil {
		since = "the rollout"
		if d.isCopyOf(planned) || latest == nil && d.req.Change.GetUninstall().GetIgnoreNotFound() {
			return nil
		}
	}
	return problem.New(problem.Stale, "%s has changed since %s: it was %s, and is %s", release.Name(d.req.Release), since, describe(planned, nil), describe(now, planned))
}

// isCopyOf reports whether rollbacks lead from the deployed revision to the baseline's.
// Undoing later rollouts leaves a copy of what an earlier one made, which may be undone in turn.
func (d *Draft) isCopyOf(baseline *storev1.Baseline) bool {
	revision := release.Latest(d.history()).GetSummary()
	if revision.GetStatus() != release.Deployed {
		return false
	}
	for copied := revision.GetRollbackRevision(); copied != 0 && copied < revision.GetNumber(); copied = revision.GetRollbackRevision() {
		if revision = release.Numbered(d.history(), copied).GetSummary(); revision != nil && proto.Equal(release.BaselineOf(revision), baseline) {
			return true
		}
	}
	return false
}

// describe words a baseline so that it differs from the other.
func describe(b, other *storev1.Baseline) string {
	switch {
	case b.GetNumber() == 0:
		return "not installed"
	case b.GetUninstalled():
		return fmt.Sprintf("uninstalled at revision %d", b.GetNumber())
	case b.GetNumber() == other.GetNumber():
		return fmt.Sprintf("at another revision %d", b.GetNumber())
	}
	return fmt.Sprintf("at revision %d", b.GetNumber())
}

// basis returns what a planned request's diff started from, and otherwise nil.
func (d *Draft) basis(ctx context.Context) (*modulev1.Basis, error) {
	if d.req.Planned.GetBasis() == "" {
		return nil, nil
	}
	planned := &modulev1.Basis{}
	return planned, d.ledger.Load(ctx, d.req.Planned.GetBasis(), planned)
}

// bindToBasis has the cluster check the basis under the command's fence. One that
// can't is asked now.
func (d *Draft) bindToBasis(ctx context.Context, cmd *modulev1.Command) (err error) {
	if !d.situation.Inspection.GetChecksBasis() {
		return d.checkBasis(ctx, cmd)
	}
	cmd.Basis, err = d.basis(ctx)
	return err
}

// checkBasis refuses a planned command if its basis has changed.
func (d *Draft) checkBasis(ctx context.Context, cmd *modulev1.Command) error {
	planned, err := d.basis(ctx)
	if planned == nil || err != nil {
		return err
	}
	compare := d.comparison()
	compare.BasisOnly = true
	result, err := d.dryRun(ctx, cmd, compare)
	if err != nil {
		return err
	}
	if result.GetBasis() == nil {
		return problem.FromProto(result.GetProblem())
	}
	return objectdiff.CheckBasis(d.req.Release.GetCluster(), planned, result.GetBasis())
}

// dryRun leaves out Helm's record, which is large and is not compared.
func (d *Draft) dryRun(ctx context.Context, cmd *modulev1.Command, compare *modulev1.Compare) (*modulev1.Result, error) {
	helm := cmd.GetHelm()
	cmd.Helm, cmd.Compare = nil, compare
	defer func() { cmd.Helm, cmd.Compare = helm, nil }()
	return d.situation.Cluster.DryRun(ctx, cmd)
}
