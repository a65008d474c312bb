package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/cli/internal/source"
	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// chartFlags belong to the commands that make a revision from a chart.
type chartFlags struct {
	applyFlags
	chart      source.ChartOptions
	values     source.ValuesOptions
	postRender source.PostRenderOptions

	createNamespace, rollbackOnFailure bool
	skipCRDs, upgradeCRDs              bool
	skipSchema, subchartNotes          bool
	enableDNS, hideNotes, hideSecret   bool
}

func (f *chartFlags) add(flags *pflag.FlagSet) {
	f.applyFlags.add(flags)
	f.chart.AddFlags(flags)
	f.values.AddFlags(flags)
	f.postRender.AddFlags(flags)
	f.drift.add(flags)
	flags.BoolVar(&f.createNamespace, "create-namespace", false, "create the namespace of a new release if it is missing")
	flags.BoolVar(&f.rollbackOnFailure, "rollback-on-failure", false, "on failure, return to the last good revision, or uninstall a new release; implies --wait (also --atomic)")
	alias(flags, "atomic", "rollback-on-failure")
	flags.BoolVar(&f.skipCRDs, "skip-crds", false, "leave out the chart's crds/ folder")
	flags.BoolVar(&f.upgradeCRDs, "upgrade-crds", false, "also update those CRDs of crds/ that exist")
	flags.BoolVar(&f.skipSchema, "skip-schema-validation", false, "don't check the values against the chart's schema")
	flags.BoolVar(&f.apply.SkipValidation, "disable-openapi-validation", false, "let Kubernetes drop unknown fields rather than refuse them")
	flags.BoolVar(&f.apply.TakeOwnership, "take-ownership", false, "take over objects that exist and belong to another release, or to none")
	flags.StringToStringVarP(&f.labels, "labels", "l", nil, "labels of the release, as a=1,b=2; on an upgrade, a=null removes one")
	flags.BoolVar(&f.subchartNotes, "render-subchart-notes", false, "include the notes of subcharts")
	flags.BoolVar(&f.hideNotes, "hide-notes", false, "don't print the chart's notes")
	flags.BoolVar(&f.hideSecret, "hide-secret", false, "with --dry-run, leave Secrets out of the output")
	flags.BoolVar(&f.enableDNS, "enable-dns", false, "let getHostByName resolve names, where the chart is rendered on this machine")
}

func (f *chartFlags) check() error {
	switch {
	case f.skipCRDs && f.upgradeCRDs:
		return errors.New("use either --skip-crds or --upgrade-crds, not both")
	case f.hideSecret && f.dryRun.value == dryRunNone:
		return errors.New("--hide-secret needs --dry-run")
	default:
		return f.applyFlags.check()
	}
}

func (f *chartFlags) crdPolicy() flotillav1.CrdPolicy {
	switch {
	case f.skipCRDs:
		return flotillav1.CrdPolicy_CRD_POLICY_SKIP
	case f.upgradeCRDs:
		return flotillav1.CrdPolicy_CRD_POLICY_UPGRADE
	default:
		return flotillav1.CrdPolicy_CRD_POLICY_UNSPECIFIED
	}
}

// draft is a chart with its values: what a revision is made from.
type draft struct {
	flags *chartFlags
	input *flotillav1.ChartInput
	// content is what the input names by digest, the chart's archive first.
	content [][]byte
	// uploaded says that the server has been sent the archive.
	uploaded bool
}

// unsent returns the content that the server may lack.
func (d *draft) unsent() [][]byte {
	if d.uploaded {
		return d.content[1:]
	}
	return d.content
}

// share uploads the chart ahead of several clusters' requests, each of which
// would otherwise find it missing and send it.
func (d *draft) share(ctx context.Context, t targets) error {
	if !t.several {
		return nil
	}
	_, err := t.client.Upload(ctx, d.content[0])
	d.uploaded = err == nil
	return err
}

// forCluster returns a copy that can take one cluster's rendered files.
func (d *draft) forCluster() *draft {
	return &draft{flags: d.flags, input: proto.CloneOf(d.input), content: slices.Clone(d.content), uploaded: d.uploaded}
}

// draft fetches the chart and reads the values.
func (a *app) draft(ctx context.Context, flags *chartFlags, chartRef string) (*draft, error) {
	merged, err := flags.values.Merge(ctx, a.helm, a.stdin)
	if err != nil {
		return nil, err
	}
	encoded, err := values.Encode(merged)
	if err != nil {
		return nil, err
	}
	chart, err := source.Load(ctx, chartRef, flags.chart, a.helm, a.remarks())
	if err != nil {
		return nil, err
	}
	input := &flotillav1.ChartInput{
		Digest:               chart.Digest,
		Values:               encoded,
		SkipSchemaValidation: flags.skipSchema,
		RenderSubchartNotes:  flags.subchartNotes,
	}
	return &draft{flags: flags, input: input, content: [][]byte{chart.Archive}}, nil
}

// remoteFiles has the server run the templates for a request that holds the draft.
func (a *app) remoteFiles(ctx context.Context, c *client.Client, d *draft, request *flotillav1.PreviewReleaseRequest) (*flotillav1.PreviewReleaseResponse, error) {
	request = proto.CloneOf(request)
	request.Mode = flotillav1.PreviewMode_PREVIEW_MODE_FILES
	return a.preview(ctx, c, request, d.unsent()...)
}

// postRender gives the draft its post-renderer's output, if it has one. The
// server runs no program for a user, so its files come here and go back.
func (a *app) postRender(ctx context.Context, c *client.Client, d *draft, request *flotillav1.PreviewReleaseRequest) error {
	if !d.flags.postRender.Enabled() {
		return nil
	}
	rendered, err := a.remoteFiles(ctx, c, d, request)
	if err != nil {
		return err
	}
	files, err := a.postRendered(ctx, d, rendered.GetFiles())
	if err != nil {
		return err
	}
	return d.useFiles(files, rendered.GetRevision().GetNumber())
}

// useFiles makes the server take files, rendered as a revision, in place of running the templates.
func (d *draft) useFiles(files *flotillav1.RenderedFiles, revision int32) error {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(files)
	if err != nil {
		return fmt.Errorf("encoding the rendered templates: %w", err)
	}
	d.content = append(d.content, encoded)
	d.input.PostRendered = &flotillav1.PostRendered{Digest: digest.Of(encoded), Revision: revision}
	return nil
}

func (a *app) postRendered(ctx context.Context, d *draft, files *flotillav1.RenderedFiles) (*flotillav1.RenderedFiles, error) {
	if !d.flags.postRender.Enabled() {
		return files, nil
	}
	rewritten, err := d.flags.postRender.Run(ctx, a.helm, files.GetFiles())
	return &flotillav1.RenderedFiles{Files: rewritten, Notes: files.GetNotes()}, err
}

func (a *app) preview(ctx context.Context, c *client.Client, request *flotillav1.PreviewReleaseRequest, content ...[]byte) (*flotillav1.PreviewReleaseResponse, error) {
	response, err := c.Preview(ctx, request, content...)
	a.warn(response.GetWarnings()...)
	return response, err
}
