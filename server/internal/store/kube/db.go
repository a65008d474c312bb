// Package kube is the storage driver that keeps records and blobs as ConfigMaps,
// Secrets or custom resources in one namespace.
//
// A record is one object, its head, and the API server's resourceVersion is its
// compare-and-swap. A value too large for an object is first written as parts,
// under names that no other write uses, and the head that names them commits it.
// Nothing is cached: every read asks for the latest state.
package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/deploy/crd"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// Resource is the kind of object that a store is kept in.
type Resource string

// The resources, by the names of their drivers.
const (
	ConfigMap Resource = "configmap"
	Secret    Resource = "secret"
	CRD       Resource = "crd"
)

// DB is a store's objects. It holds nothing that needs closing.
type DB struct {
	namespace *Namespace
	resource  schema.GroupVersionResource
	// kind is that of the objects, and field the one that holds their value.
	kind, field string
	objects     dynamic.ResourceInterface
	metadata    metadata.ResourceInterface
	turns       chan struct{}
}

// Open checks that the objects can be listed, having installed their CRD if
// they need one and it is missing.
func Open(ctx context.Context, namespace *Namespace, resource Resource) (*DB, error) {
	db := newDB(namespace, resource)
	err := db.probe(ctx)
	if resource == CRD && apierrors.IsNotFound(err) {
		err = db.install(ctx)
	}
	return db, db.explain(err)
}

func newDB(namespace *Namespace, resource Resource) *DB {
	db := &DB{namespace: namespace, turns: make(chan struct{}, callsAtOnce)}
	switch resource {
	case ConfigMap:
		db.resource, db.kind, db.field = core("configmaps"), "ConfigMap", "binaryData"
	case Secret:
		db.resource, db.kind, db.field = core("secrets"), "Secret", "data"
	case CRD:
		db.resource, db.kind, db.field = schema.GroupVersionResource{Group: group, Version: "v1", Resource: "records"}, "Record", "spec"
	}
	db.objects = namespace.objects.Resource(db.resource).Namespace(namespace.name)
	db.metadata = namespace.metadata.Resource(db.resource).Namespace(namespace.name)
	return db
}

func (db *DB) probe(ctx context.Context) error {
	_, err := db.metadata.List(ctx, metav1.ListOptions{Limit: 1})
	return err
}

func (db *DB) install(ctx context.Context) error {
	definition := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(crd.Records()), definition); err != nil {
		return err
	}
	definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	_, err := db.namespace.objects.Resource(definitions).Create(ctx, definition, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("their CRD is missing and cannot be created (have an administrator apply deploy/crd/records.yaml): %w", err)
	}
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		err = db.probe(ctx)
		return !apierrors.IsNotFound(err), nil
	})
	return err
}

// Records returns the store's records.
func (db *DB) Records() driver.Records { return queued{records{db, typeRecord}} }

// Blobs returns the store's blobs.
func (db *DB) Blobs() driver.Blobs { return blobs{queued{records{db, typeBlob}}} }

func (db *DB) explain(err error) error {
	if err == nil || refused(err) {
		return err
	}
	return fmt.Errorf("the %ss in %s: %w", db.kind, db.namespace, err)
}

func refused(err error) bool {
	return errors.Is(err, driver.ErrNotFound) || errors.Is(err, driver.ErrExists) || errors.Is(err, driver.ErrConflict)
}

// outcome turns the API server's refusals into those of the contract.
func outcome(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return driver.ErrNotFound
	case apierrors.IsAlreadyExists(err):
		return driver.ErrExists
	case apierrors.IsConflict(err):
		return driver.ErrConflict
	}
	return err
}
