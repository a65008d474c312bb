package fleetfile

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/flotilla-sh/flotilla/cli/internal/source"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// Sources says where a file's charts and values come from.
type Sources struct {
	// Dir is what the file's paths are relative to.
	Dir string
	// Chart applies to every chart, but for its repository and version.
	Chart  source.ChartOptions
	Helm   source.HelmOptions
	Stderr io.Writer
}

// Load reads the charts and the values files. It returns the releases, and the
// archives that these name by digest.
func (f *File) Load(ctx context.Context, from Sources) (specs []*flotillav1.ReleaseSpec, archives [][]byte, err error) {
	// A range of versions is resolved once, however many releases share it.
	digests := map[[3]string]string{}
	for i := range f.Releases {
		r := &f.Releases[i]
		key := [3]string{r.Chart, r.Repo, r.Version}
		if digests[key] == "" {
			chart, err := from.chart(ctx, r)
			if err != nil {
				return nil, nil, f.explain(fault{r.Line, err})
			}
			digests[key], archives = chart.Digest, append(archives, chart.Archive)
		}
		spec := r.spec(digests[key])
		for _, layer := range r.Values {
			loaded, err := from.layer(ctx, layer)
			if err != nil {
				return nil, nil, f.explain(fault{layer.Line, err})
			}
			spec.Layers = append(spec.Layers, loaded)
		}
		specs = append(specs, spec)
	}
	return specs, archives, nil
}

func (s Sources) chart(ctx context.Context, r *Release) (*source.Chart, error) {
	ref, options := r.Chart, s.Chart
	options.Repo, options.Version = r.Repo, r.Version
	if r.Repo == "" && !strings.Contains(ref, "://") {
		// Only REPOSITORY/NAME is no path, and a file of that name comes first, as for Helm.
		if _, err := os.Stat(s.path(ref)); err == nil || strings.HasPrefix(ref, ".") || strings.Count(ref, "/") != 1 {
			ref = s.path(ref)
		} else if _, err := os.Stat(ref); err == nil {
			// It is in the working directory, which must not matter.
			ref = s.path(ref)
		}
	}
	return source.Load(ctx, ref, options, s.Helm, s.Stderr)
}

// path returns a name of the file as one that can be taken for nothing but a path.
func (s Sources) path(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.Dir, name)
	}
	if filepath.IsLocal(name) {
		return "." + string(filepath.Separator) + name
	}
	return name
}

func (s Sources) layer(ctx context.Context, l Layer) (*flotillav1.ValuesLayer, error) {
	layer := &flotillav1.ValuesLayer{Targets: &flotillav1.Targets{Clusters: l.Clusters, Selector: string(l.Selector)}}
	switch {
	case l.Secret != nil:
		layer.Source = l.Secret.proto("Secret")
	case l.ConfigMap != nil:
		layer.Source = l.ConfigMap.proto("ConfigMap")
	default:
		encoded, err := s.values(ctx, l)
		layer.Source = &flotillav1.ValuesLayer_Values{Values: encoded}
		return layer, err
	}
	return layer, nil
}

// values reads inline values as a file too, so that both get the types that Helm gives.
func (s Sources) values(ctx context.Context, l Layer) (encoded []byte, err error) {
	var inline []byte
	name := l.File
	if l.Inline != nil {
		inline, err = yaml.Marshal(l.Inline)
	} else if !strings.Contains(name, "://") {
		name = s.path(name)
	}
	if err != nil {
		return nil, err
	}
	options := source.ValuesOptions{Files: []string{cmp.Or(name, "-")}}
	merged, err := options.Merge(ctx, s.Helm, bytes.NewReader(inline))
	if err != nil {
		return nil, err
	}
	return values.Encode(merged)
}
