package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Errors that Resolve wraps, in a problem.Rejected.
var (
	// ErrNotServed means that the cluster certainly lacks the kind.
	ErrNotServed = errors.New("the cluster does not serve it")
	// ErrUndiscovered means that objects of the kind may well exist.
	ErrUndiscovered = errors.New("its API is registered but does not answer")
)

// Resource is where a kind is served. It can key a map.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	// Listable and Watchable are false for a few aggregated APIs.
	Listable, Watchable bool
}

// GroupKind returns the resource's kind.
func (r Resource) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// Builtin describes a resource that every cluster serves.
func Builtin(group, resource, kind string, namespaced bool) Resource {
	return Resource{
		GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource},
		Kind:                 kind, Namespaced: namespaced, Listable: true, Watchable: true,
	}
}

// Discovery is what the cluster served at one moment. It never changes.
type Discovery struct {
	// kinds has each kind's versions, the preferred first.
	kinds map[schema.GroupKind][]Resource
	// apiVersions is sorted.
	apiVersions []string
	failed      []schema.GroupVersion
}

func index(groups []apidiscoveryv2.APIGroupDiscovery) *Discovery {
	d := &Discovery{kinds: map[schema.GroupKind][]Resource{}}
	for _, group := range groups {
		for _, version := range group.Versions {
			gv := schema.GroupVersion{Group: group.Name, Version: version.Version}
			if version.Freshness == apidiscoveryv2.DiscoveryFreshnessStale {
				d.failed = append(d.failed, gv)
				continue
			}
			d.apiVersions = append(d.apiVersions, gv.String())
			for _, resource := range version.Resources {
				d.add(gv, &resource)
			}
		}
	}
	slices.Sort(d.apiVersions)
	d.apiVersions = slices.Compact(d.apiVersions)
	return d
}

func (d *Discovery) add(gv schema.GroupVersion, entry *apidiscoveryv2.APIResourceDiscovery) {
	// Helm counts the kinds of subresources too, such as apps/v1/Scale.
	for _, sub := range entry.Subresources {
		if sub.ResponseKind != nil && sub.ResponseKind.Kind != "" {
			d.apiVersions = append(d.apiVersions, gv.String()+"/"+sub.ResponseKind.Kind)
		}
	}
	if entry.ResponseKind == nil || entry.ResponseKind.Kind == "" {
		return
	}
	resource := Resource{
		GroupVersionResource: gv.WithResource(entry.Resource),
		Kind:                 entry.ResponseKind.Kind,
		Namespaced:           entry.Scope == apidiscoveryv2.ScopeNamespace,
		Listable:             slices.Contains(entry.Verbs, "list"),
		Watchable:            slices.Contains(entry.Verbs, "watch"),
	}
	d.apiVersions = append(d.apiVersions, gv.String()+"/"+resource.Kind)
	if _, err := d.Resolve(resource.GroupKind(), gv.Version); err != nil {
		d.kinds[resource.GroupKind()] = append(d.kinds[resource.GroupKind()], resource)
	}
}

// Resolve finds a kind at the given version or, given none, the preferred one.
func (d *Discovery) Resolve(kind schema.GroupKind, version string) (Resource, error) {
	for _, resource := range d.kinds[kind] {
		if version == "" || resource.Version == version {
			return resource, nil
		}
	}
	name := kind.String()
	if version != "" {
		name = fmt.Sprintf("%s in %s", kind.Kind, kind.WithVersion(version).GroupVersion())
	}
	for _, gv := range d.failed {
		if gv.Group == kind.Group && (version == "" || gv.Version == version) {
			return Resource{}, problem.New(problem.Rejected, "kind %s: %w; repair or delete APIService %s.%s",
				name, ErrUndiscovered, gv.Version, gv.Group)
		}
	}
	if served := d.kinds[kind]; len(served) > 0 {
		return Resource{}, problem.New(problem.Rejected, "kind %s: %w; use %s", name, ErrNotServed, served[0].GroupVersion())
	}
	return Resource{}, problem.New(problem.Rejected, "kind %s: %w; install its CRD first", name, ErrNotServed)
}

// ResolveAny finds a kind at the given version if that is still served, and
// otherwise at the preferred one. It is for objects that already exist.
func (d *Discovery) ResolveAny(kind schema.GroupKind, version string) (Resource, error) {
	if resource, err := d.Resolve(kind, version); err == nil {
		return resource, nil
	}
	return d.Resolve(kind, "")
}

// Has reports whether the cluster serves a resource, at any version.
func (d *Discovery) Has(resource schema.GroupResource) bool {
	for _, versions := range d.kinds {
		if versions[0].GroupResource() == resource {
			return true
		}
	}
	return false
}

// Serves reports whether the cluster serves a group version.
func (d *Discovery) Serves(gv schema.GroupVersion) bool {
	_, found := slices.BinarySearch(d.apiVersions, gv.String())
	return found
}

// Resolve is Discovery.Resolve on the last discovery, which it renews only on a
// miss. So a miss is current, while a hit may be a kind that has since gone.
func (c *Client) Resolve(ctx context.Context, kind schema.GroupKind, version string) (Resource, error) {
	if last := c.discovery.current.Load(); last != nil {
		if resource, err := last.Resolve(kind, version); err == nil {
			return resource, nil
		}
	}
	d, err := c.Discover(ctx)
	if err != nil {
		return Resource{}, err
	}
	return d.Resolve(kind, version)
}
