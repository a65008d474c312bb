package command

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/cli/internal/source"
	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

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
