package fleetfile

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// maxReleases is the server's limit, met here before any chart is fetched.
const maxReleases = 1000

func (r *Release) fullName() string { return r.Namespace + "/" + r.Name }

// check covers the rules between keys, and completes names with their namespaces.
func (f *File) check(namespace string) error {
	if len(f.Releases) > maxReleases {
		return problem.New(problem.Limit, "the file is over the limit of %d releases", maxReleases)
	}
	for i := range f.Releases {
		f.Releases[i].Namespace = cmp.Or(f.Releases[i].Namespace, namespace)
	}
	for i := range f.Releases {
		r := &f.Releases[i]
		if err := cmp.Or(r.check(), f.qualify(r)); err != nil {
			return err
		}
	}
	if f.Rollout.OfflineExpiry != 0 && f.Rollout.Offline != "defer" {
		return faultAt(f.Rollout.Line, "offlineExpiry needs offline: defer")
	}
	sound := map[string]bool{}
	for i := range f.Releases {
		if err := f.walk(f.Releases[i].fullName(), nil, sound); err != nil {
			return err
		}
	}
	return nil
}

func (r *Release) check() error {
	if len(r.Clusters) == 0 && r.Selector == "" {
		return faultAt(r.Line, "release %s needs clusters or a selector", r.Name)
	}
	if name := r.ServiceAccount; name != nil && *name != "" && len(validation.IsDNS1123Subdomain(*name)) > 0 {
		return faultAt(r.Line, "the serviceAccount of release %s must be the name alone of one in its namespace, not %.80q", r.Name, *name)
	}
	for _, layer := range r.Values {
		given := []bool{layer.File != "", layer.Inline != nil, layer.Secret != nil, layer.ConfigMap != nil}
		if i := slices.Index(given, true); i < 0 || slices.Contains(given[i+1:], true) {
			return faultAt(layer.Line, "an item of values needs exactly one of file, inline, secret and configMap")
		}
	}
	for _, ignore := range r.Drift.Ignore {
		if err := objectdiff.CheckRules([]*flotillav1.IgnoreRule{ignore.proto()}); err != nil {
			return fault{ignore.Line, err}
		}
	}
	return nil
}

// qualify rewrites a release's dependencies as NAMESPACE/NAME. A bare name is
// the release in the same namespace, or else the only one of that name.
func (f *File) qualify(r *Release) error {
	for i, name := range r.DependsOn {
		var found []string
		for j := range f.Releases {
			if other := &f.Releases[j]; other.Name == name || other.fullName() == name {
				found = append(found, other.fullName())
			}
		}
		found = slices.Compact(slices.Sorted(slices.Values(found)))
		switch near := r.Namespace + "/" + name; {
		case len(found) == 0:
			return faultAt(r.Line, "release %s depends on %.120q, which is not in the file", r.Name, name)
		case len(found) == 1:
			r.DependsOn[i] = found[0]
		case slices.Contains(found, near):
			r.DependsOn[i] = near
		default:
			return faultAt(r.Line, "release %s depends on %s, which may be %s: name one in full", r.Name, name, strings.Join(found, " or "))
		}
	}
	r.DependsOn = slices.Compact(slices.Sorted(slices.Values(r.DependsOn)))
	return nil
}

// walk follows a release's dependencies in search of a cycle.
func (f *File) walk(name string, path []string, sound map[string]bool) error {
	path = append(path, name)
	for i := 0; i < len(f.Releases) && !sound[name]; i++ {
		r := &f.Releases[i]
		if r.fullName() != name {
			continue
		}
		for _, next := range r.DependsOn {
			if start := slices.Index(path, next); start >= 0 {
				return faultAt(r.Line, "the releases depend on each other in a cycle: %s → %s", strings.Join(path[start:], " → "), next)
			}
			if err := f.walk(next, path, sound); err != nil {
				return err
			}
		}
	}
	sound[name] = true
	return nil
}
