// Package live reads objects as they are in the cluster. Every read is
// consistent: it shows all writes that ended before it began. Only a Survey
// within a snapshot may be as old as that.
package live

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
)

// Meta is an object's metadata, which is enough to tell its owner and its drift.
// Nil stands for an object that does not exist.
type Meta = metav1.PartialObjectMetadata

// Address is where an object is served. It can key a map.
type Address struct {
	Resource kube.Resource
	// Namespace is empty if the resource is cluster-scoped.
	Namespace, Name string
}

// At returns the address of the object that id names.
func At(resource kube.Resource, id manifest.ID) Address {
	if !resource.Namespaced {
		id.Namespace = ""
	}
	return Address{Resource: resource, Namespace: id.Namespace, Name: id.Name}
}

// ID returns the object's identity.
func (a Address) ID() manifest.ID {
	return manifest.ID{GroupKind: a.Resource.GroupKind(), Namespace: a.Namespace, Name: a.Name}
}

// Ref returns an identity as a message.
func Ref(id manifest.ID) *flotillav1.ObjectRef {
	return &flotillav1.ObjectRef{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
}

// Target returns the object as something to wait for. The UID may be empty.
func (a Address) Target(uid types.UID) ready.Target {
	return ready.Target{Resource: a.Resource, Namespace: a.Namespace, Name: a.Name, UID: uid}
}

// Client returns a client, which answers with metadata, for the object's collection.
func (a Address) Client(c *kube.Client) metadata.ResourceInterface {
	return c.Metadata.Resource(a.Resource.GroupVersionResource).Namespace(a.Namespace)
}

// Get returns an object's metadata.
func Get(ctx context.Context, c *kube.Client, a Address) (*Meta, error) {
	return get(ctx, c, a, func(ctx context.Context) (*Meta, error) {
		return a.Client(c).Get(ctx, a.Name, metav1.GetOptions{})
	})
}

// Whole returns an object, or nil if it does not exist.
func Whole(ctx context.Context, c *kube.Client, a Address) (*unstructured.Unstructured, error) {
	return get(ctx, c, a, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return c.Dynamic.Resource(a.Resource.GroupVersionResource).Namespace(a.Namespace).Get(ctx, a.Name, metav1.GetOptions{})
	})
}

func get[T any](ctx context.Context, c *kube.Client, a Address, request func(context.Context) (*T, error)) (*T, error) {
	object, err := kube.Fetch(ctx, c, request)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, kube.Problem(err, "reading %s", a.ID())
}
