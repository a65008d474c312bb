package draft

import (
	"cmp"
	"context"
	"slices"

	"github.com/flotilla-sh/flotilla/internal/chart"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// Preview drafts a request and says what its command would do. It uses up the situation.
func (d *Drafter) Preview(ctx context.Context, situation *survey.Situation, req Request, options *flotillav1.PreviewReleaseRequest) (*flotillav1.PreviewReleaseResponse, error) {
	draft := d.start(situation, req, options.GetMode())
	draft.Warnings = slices.Clone(situation.History.GetNotices())
	var err error
	switch {
	case !draft.revises() && req.Verb != flotillav1.Verb_VERB_UNINSTALL:
		err = problem.New(problem.Invalid, "only an install, upgrade, rollback or uninstall can be previewed")
	case options.GetIgnoreHistory() && req.Verb != flotillav1.Verb_VERB_INSTALL:
		err = problem.New(problem.Invalid, "only an install can be previewed without its history")
	case options.GetIgnoreHistory() && options.GetIsUpgrade():
		draft.addRevision("", nil)
		draft.input.CreateNamespace = req.createNamespace
		err = draft.render(ctx, chart.Input{Revision: 1, IsUpgrade: true})
	default:
		err = draft.choose(ctx)
	}
	if err != nil {
		return nil, err
	}

	preview := &flotillav1.PreviewReleaseResponse{Verb: draft.Verb, Revision: draft.Revision, Files: draft.files}
	if draft.mode == flotillav1.PreviewMode_PREVIEW_MODE_FILES {
		preview.Revision = &flotillav1.Revision{Number: draft.Revision.GetNumber()}
		return preview, nil
	}
	if draft.input != nil {
		if err := draft.rehearse(ctx, preview, options.GetIgnoreHistory()); err != nil {
			return nil, err
		}
	}
	if draft.revises() {
		preview.Revision = draft.pending()
		preview.Revision.Description = cmp.Or(req.Record.GetDescription(), "Dry run complete")
	}
	preview.Content, preview.Warnings = draft.Content, draft.Warnings
	return preview, nil
}

// rehearse plans the draft and, unless the preview is the client's kind, has the cluster check it.
func (d *Draft) rehearse(ctx context.Context, preview *flotillav1.PreviewReleaseResponse, ignoreHistory bool) error {
	client := d.mode == flotillav1.PreviewMode_PREVIEW_MODE_CLIENT
	if ignoreHistory {
		d.helm, d.record = nil, false
	}
	cmd, _, err := d.command(ctx)
	if client && (problem.Is(err, problem.Chart) || problem.Is(err, problem.PermissionDenied)) {
		// Like Helm's, this preview shows the manifest whatever the cluster would make of it.
		d.Warnings = append(d.Warnings, "this could not be applied: "+err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	preview.Steps = plan.Describe(cmd.GetPlan())
	if client {
		return nil
	}
	result, err := d.situation.Cluster.DryRun(ctx, cmd)
	if err != nil {
		return err
	}
	preview.Objects = result.GetObjects()
	d.Warnings = append(d.Warnings, result.GetWarnings()...)
	return problem.FromProto(result.GetProblem())
}
