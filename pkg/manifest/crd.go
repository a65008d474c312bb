package manifest

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
)

// IsCRD reports whether the object is a CustomResourceDefinition.
func (id ID) IsCRD() bool {
	return id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition"
}

// DefinedKinds returns the kind that a CRD defines, once for each version that
// it serves. For any other object it returns nothing.
func (o *Object) DefinedKinds() []*modulev1.Kind {
	if !IDOf(o.Ref()).IsCRD() {
		return nil
	}
	// A malformed CRD defines nothing here, and Kubernetes says what is wrong with it.
	group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
	scope, _, _ := unstructured.NestedString(o.Object, "spec", "scope")
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
	versions, _ := field.([]any)

	var kinds []*modulev1.Kind
	for _, entry := range versions {
		version, _ := entry.(map[string]any)
		name, _ := version["name"].(string)
		if served, _ := version["served"].(bool); served {
			kinds = append(kinds, &modulev1.Kind{Group: group, Version: name, Kind: kind, Namespaced: scope == "Namespaced"})
		}
	}
	return kinds
}
