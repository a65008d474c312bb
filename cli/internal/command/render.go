package command

import (
	"context"
	"log/slog"

	"github.com/flotilla-sh/flotilla/internal/chart"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// unparsable is the error of templates that ran, and gave no valid YAML.
type unparsable struct {
	error
	files map[string]string
}

// render makes a first revision on this machine, from the templates' output if
// the server has run them already. The result holds the files too.
func (a *app) render(ctx context.Context, d *draft, in chart.Input, files *flotillav1.RenderedFiles) (*chart.Output, error) {
	if a.turn != nil {
		a.turn.round.rendering.Lock()
		defer a.turn.round.rendering.Unlock()
	}
	// Left to the usual log, Helm's remarks would quote values.
	var remarks chart.LogHandler
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(&remarks))
	defer func() { a.warn(remarks.Take()...) }()

	bundle, err := chart.Load(d.content[0])
	if err != nil {
		return nil, err
	}
	in.Revision, in.Chart, in.EnableDNS, in.SkipCRDs = 1, d.input, d.flags.enableDNS, true
	if files == nil {
		templates := in
		templates.FilesOnly = true
		out, err := bundle.Render(ctx, templates, nil)
		if err != nil {
			return nil, err
		}
		a.warn(out.Warnings...)
		files = out.Files
	}
	if in.PostRendered, err = a.postRendered(ctx, d, files); err != nil {
		return nil, err
	}
	out, err := bundle.Render(ctx, in, nil)
	if err != nil {
		return nil, unparsable{err, in.PostRendered.GetFiles()}
	}
	out.Files = in.PostRendered
	return out, nil
}
