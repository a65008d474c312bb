package manifest

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// The marks of ownership are Helm's, so that a release can move between the tools.
const (
	ManagedByLabel             = "app.kubernetes.io/managed-by"
	ManagedByValue             = "Helm"
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"

	resourcePolicyAnnotation = "helm.sh/resource-policy"
)

// Claim marks the object as the release's.
func (o *Object) Claim(release *flotillav1.ReleaseRef) error {
	labels, err := o.metadataMap("labels")
	if err != nil {
		return err
	}
	annotations, err := o.metadataMap("annotations")
	if err != nil {
		return err
	}
	labels[ManagedByLabel] = ManagedByValue
	annotations[ReleaseNameAnnotation] = release.GetName()
	annotations[ReleaseNamespaceAnnotation] = release.GetNamespace()
	return nil
}

// metadataMap returns the labels or annotations for changing in place. As in
// Helm, a null among them becomes the empty string.
func (o *Object) metadataMap(field string) (map[string]any, error) {
	metadata, ok := o.Object["metadata"].(map[string]any)
	if !ok {
		return nil, fmt.Errorf("metadata must be a map")
	}
	if metadata[field] == nil {
		metadata[field] = map[string]any{}
	}
	entries, ok := metadata[field].(map[string]any)
	if !ok {
		return nil, fmt.Errorf("metadata.%s must be a map", field)
	}
	for key, value := range entries {
		switch value.(type) {
		case string:
		case nil:
			entries[key] = ""
		default:
			return nil, fmt.Errorf("metadata.%s[%q] must be a string: quote it", field, key)
		}
	}
	return entries, nil
}

// Owner returns the release that a live object's annotations name, without a
// cluster, or nil if they name none.
func Owner(live metav1.Object) *flotillav1.ReleaseRef {
	annotations := live.GetAnnotations()
	if annotations[ReleaseNameAnnotation] == "" {
		return nil
	}
	return &flotillav1.ReleaseRef{Namespace: annotations[ReleaseNamespaceAnnotation], Name: annotations[ReleaseNameAnnotation]}
}

// OwnedBy reports whether a live object's annotations name the release.
func OwnedBy(live metav1.Object, release *flotillav1.ReleaseRef) bool {
	owner := Owner(live)
	return owner != nil && owner.GetName() == release.GetName() && owner.GetNamespace() == release.GetNamespace()
}

// Kept reports whether the object's resource policy says that it must not be deleted.
func Kept(o metav1.Object) bool {
	return strings.EqualFold(strings.TrimSpace(o.GetAnnotations()[resourcePolicyAnnotation]), "keep")
}
