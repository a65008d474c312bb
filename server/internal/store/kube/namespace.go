package kube

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

const requestTimeout = 30 * time.Second

// Namespace is where a server keeps things in its own cluster.
type Namespace struct {
	name, host string
	objects    dynamic.Interface
	metadata   metadata.Interface
}

// NewNamespace makes no request.
func NewNamespace(config *rest.Config, name string) (*Namespace, error) {
	if faults := validation.IsDNS1123Label(name); len(faults) > 0 {
		return nil, fmt.Errorf("%q is not the name of a namespace: %s", name, strings.Join(faults, "; "))
	}
	config = rest.CopyConfig(config)
	// The API server's own flow control protects it; five requests a second would be one operation.
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, requestTimeout
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	n := &Namespace{name: name, host: config.Host}
	if n.objects, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	n.metadata, err = metadata.NewForConfigAndClient(config, client)
	return n, err
}

func (n *Namespace) String() string { return "namespace " + n.name + " of " + n.host }

func core(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: resource}
}

func newObject(apiVersion, kind, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}}}
}

// create creates an object, and first the namespace if that turns out to be
// missing. So one that exists takes no right to namespaces at all.
func (n *Namespace) create(ctx context.Context, in dynamic.ResourceInterface, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	created, err := in.Create(ctx, object, metav1.CreateOptions{})
	if !apierrors.IsNotFound(err) {
		return created, err
	}
	_, err = n.objects.Resource(core("namespaces")).Create(ctx, newObject("v1", "Namespace", n.name), metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, fmt.Errorf("the namespace is missing and cannot be created: %w", err)
	}
	return in.Create(ctx, object, metav1.CreateOptions{})
}
