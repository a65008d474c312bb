package confine

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Scopes knows which kinds have a namespace. It takes only the cluster's word
// for that, never a chart's: Kubernetes ignores the namespace that is written
// on an object whose kind has none.
type Scopes struct {
	namespaced  map[schema.GroupKind]bool
	unavailable []string
}

// ScopesOf returns the scopes of the kinds that a cluster serves.
func ScopesOf(capabilities *modulev1.Capabilities) Scopes {
	s := Scopes{namespaced: make(map[schema.GroupKind]bool, len(capabilities.GetKinds())), unavailable: capabilities.GetUnavailable()}
	for _, kind := range capabilities.GetKinds() {
		gk := schema.GroupKind{Group: kind.GetGroup(), Kind: kind.GetKind()}
		soFar, known := s.namespaced[gk]
		s.namespaced[gk] = kind.GetNamespaced() && (soFar || !known)
	}
	return s
}

// Home returns an object's namespace, or Cluster unless it certainly has one.
func (s Scopes) Home(ref *flotillav1.ObjectRef) string {
	if !s.namespaced[manifest.IDOf(ref).GroupKind] || ref.GetNamespace() == "" {
		return Cluster
	}
	return ref.GetNamespace()
}

// absent reports whether the cluster certainly lacks a kind.
func (s Scopes) absent(kind schema.GroupKind) bool {
	_, served := s.namespaced[kind]
	return !served && !slices.ContainsFunc(s.unavailable, func(groupVersion string) bool { return strings.HasPrefix(groupVersion, kind.Group+"/") })
}

// PassObjects is Pass for objects that are, or may later be, written. It returns
// their namespaces. The advice ends a refusal.
func (g *Gate) PassObjects(scopes Scopes, objects []*modulev1.Object, advice string) ([]string, error) {
	var homes []string
	for _, o := range objects {
		home, id := scopes.Home(o.GetRef()), manifest.IDOf(o.GetRef())
		if slices.Contains(homes, home) {
			continue
		}
		fault := "is elsewhere"
		if _, known := scopes.namespaced[id.GroupKind]; !known {
			fault = "is of a kind that the cluster does not serve, so it may be cluster-scoped"
		} else if home == Cluster {
			fault = "is cluster-scoped"
		}
		if err := g.Pass([]string{home}, "%s (%s) %s: %s", id, o.GetSource(), fault, advice); err != nil {
			return nil, err
		}
		homes = append(homes, home)
	}
	return homes, nil
}

// PassInventory is Pass for objects that a release has, and that may be deleted.
func (g *Gate) PassInventory(scopes Scopes, inventory *modulev1.Inventory) error {
	for _, item := range inventory.GetItems() {
		home, id := scopes.Home(item.GetRef()), manifest.IDOf(item.GetRef())
		// Objects went with their CRD, and must not keep a release from being removed.
		if id.Namespace != "" && scopes.absent(id.GroupKind) {
			home = id.Namespace
		}
		if err := g.Pass([]string{home}, "release %q has objects elsewhere: ask a deployer of the whole cluster", g.release.GetName()); err != nil {
			return err
		}
	}
	return nil
}
