package chart

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// Input is what a render depends on, besides the chart and lookups.
type Input struct {
	Release   *flotillav1.ReleaseRef
	Revision  int32
	IsUpgrade bool
	// Chart holds the user's values, and the switches for schemas and notes.
	Chart *flotillav1.ChartInput

	// ValuesMode says what an upgrade does with PreviousValues and
	// PreviousChartValues, which are from the current revision's content.
	ValuesMode          flotillav1.ValuesMode
	PreviousValues      []byte
	PreviousChartValues []byte

	// Capabilities are the target cluster's. Without them Helm's defaults apply.
	Capabilities *modulev1.Capabilities
	// KubeVersion replaces their version, and APIVersions adds to their APIs.
	KubeVersion string
	APIVersions []string
	// WithCRDAPIs also adds the APIs that crds/ defines, and shows them to lookup.
	WithCRDAPIs bool
	// SkipCRDs leaves crds/ unparsed, and so Output.CRDs and CRDKinds empty.
	// That saves most of the time of a first render of a chart with large CRDs.
	SkipCRDs bool
	// SkimCRDs is for a caller that parses the manifest, and so will find any fault
	// in the schemas of its CRDs. They are then not parsed here as well, and it is
	// for the caller to pass its parser's error through Unquoted.
	SkimCRDs bool
	// EnableDNS lets getHostByName resolve names.
	EnableDNS bool

	// FilesOnly stops before the output is parsed: it fills Output.Files, and
	// leaves the manifest and hooks empty.
	FilesOnly bool
	// PostRendered is used in place of running the templates.
	PostRendered *flotillav1.RenderedFiles
	// WantChartFiles fills Content.ChartFiles.
	WantChartFiles bool
	// WantPackedFiles fills Output.PackedFiles.
	WantPackedFiles bool
}

// Output is a rendered revision. Its CRDs, their kinds and files, and
// Content.ChartFiles are shared with the Bundle, and must not be changed.
type Output struct {
	Summary *flotillav1.ChartSummary
	// Content.Values are the user's values once ValuesMode has been applied.
	Content *flotillav1.RevisionContent
	Files   *flotillav1.RenderedFiles
	// CRDs are the objects in crds/ of the enabled charts, each once, with no
	// namespace filled in. CRDKinds are the kinds that they define.
	CRDs     []*modulev1.Object
	CRDKinds []*modulev1.Kind
	// CRDFiles are the files that they came from.
	CRDFiles []File
	// PackedFiles is the chart's files as Helm's record begins with them.
	PackedFiles []byte
	Warnings    []string
	// Repeatable is set if the templates ran, and used no lookup, chance or clock.
	Repeatable bool
}

// File is a file of a chart, with a path such as "app/charts/db/crds/a.yaml".
type File struct {
	Path string
	Data []byte
}

// Render renders the chart. A fault of the chart has the reason problem.Chart,
// and an error from lookup keeps its own. Helm's remarks on values go to the
// default logger: see LogHandler.
func (b *Bundle) Render(ctx context.Context, in Input, lookup Lookup) (*Output, error) {
	if !in.WantPackedFiles {
		return b.render(ctx, in, lookup)
	}
	// Templates run on one core, which leaves another for this.
	var packed []byte
	var packing errgroup.Group
	packing.Go(func() error {
		files, err := b.recordFiles()
		if err == nil {
			packed, err = helmrecord.PackChartFiles(files)
		}
		return err
	})
	out, err := b.render(ctx, in, lookup)
	if packErr := packing.Wait(); err == nil && packErr != nil {
		err = problem.New(problem.Chart, "encoding the chart's files: %w", packErr)
	}
	if err != nil {
		return nil, err
	}
	out.PackedFiles = packed
	return out, nil
}

func (b *Bundle) render(ctx context.Context, in Input, lookup Lookup) (*Output, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := chartutil.ValidateReleaseName(in.Release.GetName()); err != nil {
		return nil, problem.New(problem.Invalid, "release name %q: %w", in.Release.GetName(), err)
	}
	if err := checkInstallable(b.root); err != nil {
		return nil, err
	}
	c := private(b.root)
	user, err := userValues(c, in)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(c, user); err != nil {
		return nil, mergeError(err)
	}
	out, err := b.describe(c, user, in)
	if err != nil {
		return nil, err
	}
	if err := b.addCRDs(out, c, in); err != nil {
		return nil, err
	}

	files := in.PostRendered
	if files == nil {
		scope, err := b.scope(out, c, user, in)
		if err != nil {
			return nil, err
		}
		if lookup != nil && in.WithCRDAPIs {
			lookup = lookup.afterCRDs(out, in.Capabilities.GetApiVersions())
		}
		var unrepeatable atomic.Bool
		if files, err = execute(ctx, c, scope, in, lookup, &unrepeatable); err != nil {
			return nil, err
		}
		out.Repeatable = !unrepeatable.Load()
	}
	if err := checkFiles(files); err != nil {
		return nil, err
	}
	out.Content.Notes = files.GetNotes()
	if in.FilesOnly {
		out.Files = files
		return out, nil
	}
	if out.Content.Manifest, out.Content.Hooks, err = b.assemble(files.GetFiles(), in.SkimCRDs); err != nil {
		return nil, err
	}
	out.Summary.HasTests = slices.ContainsFunc(out.Content.GetHooks(), func(h *flotillav1.Hook) bool { return slices.Contains(h.GetEvents(), "test") })
	return out, nil
}

// describe starts the output with what a revision records of its chart and values.
func (b *Bundle) describe(c *helmchart.Chart, user map[string]any, in Input) (*Output, error) {
	content := &flotillav1.RevisionContent{}
	var err error
	if content.Values, err = values.Encode(user); err != nil {
		return nil, problem.New(problem.Invalid, "%w", err)
	}
	// Reused values pile up from one revision to the next.
	if len(content.Values) > MaxValuesBytes {
		return nil, tooLarge("the size of the values", MaxValuesBytes)
	}
	if content.ChartMetadata, err = json.Marshal(c.Metadata); err != nil {
		return nil, problem.New(problem.Chart, "encoding Chart.yaml: %w", err)
	}
	if content.ChartValues, err = json.Marshal(c.Values); err != nil {
		return nil, problem.New(problem.Chart, "encoding values.yaml: %w", err)
	}
	if in.WantChartFiles {
		if content.ChartFiles, err = b.recordFiles(); err != nil {
			return nil, problem.New(problem.Chart, "encoding the chart's files: %w", err)
		}
	}
	out := &Output{
		Summary: &flotillav1.ChartSummary{Name: c.Name(), Version: c.Metadata.Version, AppVersion: c.AppVersion()},
		Content: content,
	}
	if c.Metadata.Deprecated {
		out.Warnings = append(out.Warnings, fmt.Sprintf("chart %s is deprecated", c.Name()))
	}
	return out, nil
}

// scope returns what templates see as ".", once it suits the chart.
func (b *Bundle) scope(out *Output, c *helmchart.Chart, user map[string]any, in Input) (common.Values, error) {
	caps, err := capabilities(in, out.CRDKinds)
	if err != nil {
		return nil, err
	}
	if err := checkKubeVersion(c, caps); err != nil {
		return nil, err
	}
	release := common.ReleaseOptions{
		Name:      in.Release.GetName(),
		Namespace: in.Release.GetNamespace(),
		Revision:  int(in.Revision),
		IsInstall: !in.IsUpgrade,
		IsUpgrade: in.IsUpgrade,
	}
	// Helm's own validation would follow a $ref to any file or URL.
	const skipValidation = true
	scope, err := util.ToRenderValuesWithSchemaValidation(c, user, release, caps, skipValidation)
	if err != nil {
		return nil, mergeError(err)
	}
	if in.Chart.GetSkipSchemaValidation() {
		return scope, nil
	}
	warnings, err := b.validate(c, scope["Values"].(common.Values))
	out.Warnings = append(out.Warnings, warnings...)
	return scope, err
}
