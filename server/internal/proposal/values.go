package proposal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	corev1 "k8s.io/api/core/v1"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/pkg/values"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
)

// layer is values for some clusters: given, or to be read from each.
type layer struct {
	// clusters is sorted.
	clusters  []string
	values    map[string]any
	reference *flotillav1.ValuesReference
}

// readLayers returns a release's layers, of which its own values are the last.
func readLayers(r *flotillav1.ReleaseSpec, f fleet) ([]layer, error) {
	own := &flotillav1.ValuesLayer{Source: &flotillav1.ValuesLayer_Values{Values: r.GetUpgrade().GetChart().GetValues()}}
	var layers []layer
	for _, given := range append(slices.Clone(r.GetLayers()), own) {
		l := layer{reference: given.GetReference()}
		var err error
		if l.clusters, err = f.choose(given.GetTargets()); err != nil {
			return nil, err
		}
		if l.values, err = values.Decode(given.GetValues()); err != nil {
			return nil, problem.New(problem.Invalid, "%w", err)
		}
		if ref := l.reference; ref != nil && (ref.GetName() == "" || ref.GetKind() != "Secret" && ref.GetKind() != "ConfigMap") {
			return nil, problem.New(problem.Invalid, "values can be read only from a Secret or a ConfigMap that has a name")
		}
		layers = append(layers, l)
	}
	return layers, nil
}

// merge returns the values of a release in one cluster, and notes those that come from Secrets.
func merge(ctx context.Context, layers []layer, cluster *confine.Lookups, release *flotillav1.ReleaseRef, hidden *secrets) ([]byte, error) {
	merged := map[string]any{}
	for _, l := range layers {
		if _, applies := slices.BinarySearch(l.clusters, release.GetCluster()); !applies {
			continue
		}
		more := l.values
		if l.reference != nil {
			var err error
			if more, err = read(ctx, l.reference, cluster, release); err != nil {
				return nil, err
			}
			if l.reference.GetKind() == "Secret" {
				hidden.add(more)
			}
		}
		merged = loader.MergeMaps(merged, more)
	}
	return values.Encode(merged)
}

func read(ctx context.Context, ref *flotillav1.ValuesReference, cluster *confine.Lookups, release *flotillav1.ReleaseRef) (map[string]any, error) {
	namespace, key := cmp.Or(ref.GetNamespace(), release.GetNamespace()), cmp.Or(ref.GetKey(), "values.yaml")
	source := fmt.Sprintf("%s %s/%s", ref.GetKind(), namespace, ref.GetName())
	found, err := cluster.Lookup(ctx, &modulev1.LookupRequest{ForValues: true, ApiVersion: "v1", Kind: ref.GetKind(), Namespace: namespace, Name: ref.GetName()})
	if err != nil {
		return nil, fmt.Errorf("reading values from %s: %w", source, err)
	}
	data, ok := entry(found.GetJson(), ref.GetKind(), key)
	switch {
	case !ok && ref.GetOptional():
		return nil, nil
	case len(found.GetJson()) == 0:
		return nil, problem.New(problem.NotFound, "the values in %s are missing: create it, or mark it optional", source)
	case !ok:
		return nil, problem.New(problem.NotFound, "the values in %s are missing: it has no key %q", source, key)
	}

	parsed, err := parse(data, ref.GetTargetPath())
	switch {
	case err == nil:
		return parsed, nil
	case ref.GetKind() == "Secret":
		// The parser's message may quote the data.
		return nil, problem.New(problem.Invalid, "the key %q of %s is not a YAML map, or its target path is malformed", key, source)
	}
	return nil, problem.New(problem.Invalid, "the key %q of %s: %w", key, source, err)
}

// parse reads a file of values or, given a path, puts the bytes there as --set-file does.
func parse(data []byte, path string) (map[string]any, error) {
	if path == "" {
		return loader.LoadValues(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	}
	// There is one path, so a comma is part of it.
	return strvals.ParseFile(strings.ReplaceAll(path, ",", `\,`)+"=-", func([]rune) (any, error) { return string(data), nil })
}

// entry returns the value of a key in a Secret or a ConfigMap.
func entry(object []byte, kind, key string) ([]byte, bool) {
	// An object that is missing, and so has no JSON, has no keys.
	if kind == "Secret" {
		var secret corev1.Secret
		_ = json.Unmarshal(object, &secret)
		data, ok := secret.Data[key]
		return data, ok
	}
	var configMap corev1.ConfigMap
	_ = json.Unmarshal(object, &configMap)
	if text, ok := configMap.Data[key]; ok {
		return []byte(text), true
	}
	data, ok := configMap.BinaryData[key]
	return data, ok
}
