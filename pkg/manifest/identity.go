package manifest

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/flotilla-sh/flotilla/internal/digest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// ID is an object's identity in a form that can key a map.
type ID struct {
	schema.GroupKind
	Namespace, Name string
}

// IDOf returns the identity that ref names.
func IDOf(ref *flotillav1.ObjectRef) ID {
	return ID{
		GroupKind: schema.GroupKind{Group: ref.GetGroup(), Kind: ref.GetKind()},
		Namespace: ref.GetNamespace(),
		Name:      ref.GetName(),
	}
}

// String names the object for a user, as "Kind namespace/name".
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// IsWorkload reports whether the object keeps Pods running, and replaces them when it changes.
func (id ID) IsWorkload() bool {
	return id.Group == "apps" && (id.Kind == "Deployment" || id.Kind == "StatefulSet" || id.Kind == "DaemonSet")
}

// Ref returns the object's identity.
func (o *Object) Ref() *flotillav1.ObjectRef {
	return &flotillav1.ObjectRef{
		Group:     o.GroupVersionKind().Group,
		Kind:      o.GetKind(),
		Namespace: o.GetNamespace(),
		Name:      o.GetName(),
	}
}

// Encode returns the object as a plan holds it. Objects with the same fields
// have the same digest, however they were written.
func (o *Object) Encode() (*modulev1.Object, error) {
	data, err := json.Marshal(o.Object)
	if err != nil {
		return nil, fmt.Errorf("%s: encoding %s: %w", o.Source, IDOf(o.Ref()), err)
	}
	return &modulev1.Object{
		Ref:     o.Ref(),
		Version: o.GroupVersionKind().Version,
		Source:  o.Source,
		Content: &modulev1.Content{Digest: digest.Of(data), Data: data},
	}, nil
}
