package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"sort"
	"strings"

	"github.com/spf13/pflag"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/flotilla-sh/flotilla/cli/internal/source/fetch"
	"github.com/flotilla-sh/flotilla/cli/internal/source/plugin"
	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// originAnnotation carries a document's template through the post-renderer.
const originAnnotation = "postrenderer.helm.sh/postrender-filename"

// PostRenderOptions names a post-renderer.
type PostRenderOptions struct {
	Renderer string
	Args     []string
}

// AddFlags adds the options' flags.
func (o *PostRenderOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Renderer, "post-renderer", "", "Helm plugin or program that rewrites the rendered manifests")
	flags.StringArrayVar(&o.Args, "post-renderer-args", nil, "an argument for the post-renderer (repeatable)")
}

// Enabled reports whether there is a post-renderer.
func (o *PostRenderOptions) Enabled() bool { return o.Renderer != "" }

// Run passes rendered templates, hooks included, through the post-renderer as
// one YAML stream, and returns what came out, again by template.
func (o *PostRenderOptions) Run(ctx context.Context, helm HelmOptions, files map[string]string) (map[string]string, error) {
	files, err := o.run(ctx, helm, files)
	if err != nil {
		return nil, explain(problem.Chart, "post-renderer "+o.Renderer, err)
	}
	return files, nil
}

func (o *PostRenderOptions) run(ctx context.Context, helm HelmOptions, files map[string]string) (map[string]string, error) {
	cmd, err := o.command(ctx, helm)
	if err != nil {
		return nil, err
	}
	stream, err := joinFiles(files)
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stream), &complaint
	out, err := fetch.ReadOutput(cmd, chart.MaxManifestBytes)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && complaint.Len() > 0:
		return nil, fmt.Errorf("%w: %.2000s", err, bytes.TrimSpace(complaint.Bytes()))
	case err != nil:
		return nil, err
	}
	return splitStream(string(out))
}

func (o *PostRenderOptions) command(ctx context.Context, helm HelmOptions) (*exec.Cmd, error) {
	cmd, err := helm.plugins().PostRenderer(ctx, o.Renderer, o.Args)
	if !errors.Is(err, plugin.ErrNotFound) {
		return cmd, err
	}
	path, err := exec.LookPath(o.Renderer)
	if err != nil {
		return nil, problem.New(problem.Invalid, "this is neither an installed Helm plugin of type postrenderer/v1 nor a program: %w", errors.Unwrap(err))
	}
	return exec.CommandContext(ctx, path, o.Args...), nil
}

func joinFiles(files map[string]string) (string, error) {
	var stream []*yaml.RNode
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// Helm's splitter forgives separators that a YAML parser does not.
		documents := releaseutil.SplitManifests(files[name])
		order := slices.Collect(maps.Keys(documents))
		sort.Sort(releaseutil.BySplitManifestsOrder(order))
		for _, key := range order {
			nodes, err := kio.ParseAll(documents[key])
			for _, node := range nodes {
				err = errors.Join(err, node.PipeE(yaml.SetAnnotation(originAnnotation, name)))
			}
			if err != nil {
				return "", fmt.Errorf("template %s does not render valid YAML: %w", name, err)
			}
			stream = append(stream, nodes...)
		}
	}
	return kio.StringAll(stream)
}

func splitStream(stream string) (map[string]string, error) {
	nodes, err := kio.ParseAll(stream)
	if err != nil {
		return nil, fmt.Errorf("its output is not a stream of YAML objects: %w", err)
	}
	if len(nodes) == 0 {
		// Taking this at its word would prune the whole release.
		return nil, errors.New("it produced empty output; it must write the manifests to standard output")
	}
	byOrigin := map[string][]*yaml.RNode{}
	for i, node := range nodes {
		origin := cmp.Or(node.GetAnnotations(originAnnotation)[originAnnotation], fmt.Sprintf("generated-by-postrender-%d.yaml", i))
		if err := node.PipeE(yaml.ClearAnnotation(originAnnotation)); err != nil {
			return nil, fmt.Errorf("document %d of its output: %w", i+1, err)
		}
		byOrigin[origin] = append(byOrigin[origin], node)
	}
	files := make(map[string]string, len(byOrigin))
	for origin, nodes := range byOrigin {
		if files[origin], err = kio.StringAll(nodes); err != nil {
			return nil, fmt.Errorf("its output for %s: %w", origin, err)
		}
	}
	return files, nil
}
