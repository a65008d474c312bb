package draft

import (
	"cmp"
	"context"

	"github.com/flotilla-sh/flotilla/internal/chart"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// render gives the draft the content of its new revision.
func (d *Draft) render(ctx context.Context, in chart.Input) error {
	request := d.req.Chart
	d.archive = request.GetDigest()
	if rendering := d.req.Planned.GetRendering(); rendering != nil {
		return d.thaw(ctx, rendering)
	}
	in.Release, in.Chart, in.Capabilities = d.req.Release, request, d.capabilities()
	in.SkipCRDs = d.req.crds == flotillav1.CrdPolicy_CRD_POLICY_SKIP
	// An upgrade leaves crds/ alone unless it is told otherwise.
	in.WithCRDAPIs = !in.SkipCRDs && (!in.IsUpgrade || d.req.crds == flotillav1.CrdPolicy_CRD_POLICY_UPGRADE)
	in.SkimCRDs = d.mode != flotillav1.PreviewMode_PREVIEW_MODE_CLIENT
	in.FilesOnly = d.mode == flotillav1.PreviewMode_PREVIEW_MODE_FILES
	if packed, ok := d.packedCharts.Get(request.GetDigest()); ok && d.ledger.Renew(ctx, packed) == nil {
		d.chartFiles = packed
	}
	in.WantPackedFiles = d.chartFiles == "" && !in.FilesOnly

	if rendered := request.GetPostRendered(); rendered != nil {
		if rendered.GetRevision() != d.Revision.GetNumber() {
			return problem.New(problem.Conflict, "%s changed while the post-renderer ran: its output is for revision %d, and the next is %d; run the command again",
				release.Name(d.req.Release), rendered.GetRevision(), d.Revision.GetNumber())
		}
		if err := d.presumeLookups(); err != nil {
			return err
		}
		in.PostRendered = &flotillav1.RenderedFiles{}
		if err := d.ledger.Load(ctx, rendered.GetDigest(), in.PostRendered); err != nil {
			return err
		}
	}
	out, err := d.run(ctx, in)
	if err != nil {
		return err
	}

	d.rendered = in
	d.Content, d.files, d.Revision.Chart = out.Content, out.Files, out.Summary
	d.Warnings = append(d.Warnings, out.Warnings...)
	d.input.CRDs = plan.CRDs{Objects: out.CRDs, Kinds: out.CRDKinds, Policy: d.req.crds}
	for _, crd := range out.CRDs {
		d.Content.Crds = append(d.Content.Crds, crd.GetRef())
	}
	if in.WantPackedFiles {
		return d.storeChartFiles(ctx, out.PackedFiles)
	}
	return nil
}

func (d *Draft) run(ctx context.Context, in chart.Input) (*chart.Output, error) {
	lookups := d.lookups()
	lookup := chart.Lookup(lookups.Lookup)
	if d.mode == flotillav1.PreviewMode_PREVIEW_MODE_CLIENT {
		lookup = nil
	}
	out, err := d.renderer.Render(ctx, in, func(ctx context.Context) ([]byte, error) { return d.ledger.Read(ctx, d.archive) }, lookup)
	d.read = confine.Beyond(d.req.Release, d.read, lookups.Read())
	// A refused lookup would otherwise pass for a fault of the chart.
	return out, cmp.Or(d.req.Gate.Refusal(), err)
}

// storeChartFiles keeps the chart's files where all its revisions share them.
func (d *Draft) storeChartFiles(ctx context.Context, packed []byte) (err error) {
	if d.chartFiles, err = d.ledger.Blobs().Put(ctx, packed); err != nil {
		return err
	}
	d.packedCharts.Add(d.req.Chart.GetDigest(), d.chartFiles)
	return nil
}
