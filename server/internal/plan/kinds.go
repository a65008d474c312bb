package plan

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/runtime/schema"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// kinds is what the cluster serves, and will once the chart's CRDs are in it.
type kinds struct {
	served      map[schema.GroupKind][]*modulev1.Kind
	unavailable []string
}

func kindsOf(capabilities *modulev1.Capabilities) kinds {
	k := kinds{served: map[schema.GroupKind][]*modulev1.Kind{}, unavailable: capabilities.GetUnavailable()}
	k.add(capabilities.GetKinds())
	return k
}

func (k kinds) add(more []*modulev1.Kind) {
	for _, kind := range more {
		gk := schema.GroupKind{Group: kind.GetGroup(), Kind: kind.GetKind()}
		k.served[gk] = append(k.served[gk], kind)
	}
}

// check refuses an object that the cluster would not recognise.
func (k kinds) check(o *manifest.Object) error {
	gvk := o.GroupVersionKind()
	var others []string
	for _, kind := range k.served[gvk.GroupKind()] {
		if kind.GetVersion() == gvk.Version {
			return nil
		}
		others = append(others, schema.GroupVersion{Group: gvk.Group, Version: kind.GetVersion()}.String())
	}
	slices.Sort(others)
	advice := "install its CRD first"
	switch {
	case slices.Contains(k.unavailable, o.GetAPIVersion()):
		advice = "the API service for it is not answering"
	case len(others) > 0:
		advice = "use " + strings.Join(slices.Compact(others), " or ")
	}
	return problem.New(problem.Chart, "%s: %s: the cluster does not serve the kind %s in %s: %s",
		o.Source, manifest.IDOf(o.Ref()), gvk.Kind, o.GetAPIVersion(), advice)
}

// namespace returns the namespace that an object is in. A kind that is not
// known is taken to have one.
func (k kinds) namespace(ref *flotillav1.ObjectRef, releaseNamespace string) string {
	if served := k.served[manifest.IDOf(ref).GroupKind]; len(served) > 0 && !served[0].GetNamespaced() {
		return ""
	}
	return cmp.Or(ref.GetNamespace(), releaseNamespace)
}

// rescope corrects items that were listed while their kind was not known.
// Otherwise a wanted object could be pruned under its other identity.
func (k kinds) rescope(inventory *modulev1.Inventory, releaseNamespace string) *modulev1.Inventory {
	items := slices.Clone(inventory.GetItems())
	for i, item := range items {
		if _, known := k.served[manifest.IDOf(item.GetRef()).GroupKind]; !known {
			continue
		}
		if namespace := k.namespace(item.GetRef(), releaseNamespace); namespace != item.GetRef().GetNamespace() {
			items[i] = proto.CloneOf(item)
			items[i].Ref.Namespace = namespace
		}
	}
	return Union(&modulev1.Inventory{Items: items})
}
