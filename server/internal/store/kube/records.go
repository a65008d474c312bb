package kube

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

type records struct {
	*DB
	// class is the type of the heads: blobs are records of a class of their own.
	class string
}

func (r records) Get(ctx context.Context, kind, key string) (driver.Record, error) {
	object, err := r.objects.Get(ctx, r.name(kind, key), metav1.GetOptions{})
	if err != nil {
		return driver.Record{}, r.explain(outcome(err))
	}
	record, err := r.read(ctx, object)
	return record, r.explain(err)
}

// read returns a head's record, or a later one if its parts have been replaced meanwhile.
func (r records) read(ctx context.Context, object *unstructured.Unstructured) (driver.Record, error) {
	for {
		record, err := r.assemble(object, func(name string) (*unstructured.Unstructured, error) {
			part, err := r.objects.Get(ctx, name, metav1.GetOptions{})
			return part, outcome(err)
		})
		if !errors.Is(err, driver.ErrNotFound) {
			return record, err
		}
		tried := object.GetResourceVersion()
		if object, err = r.objects.Get(ctx, object.GetName(), metav1.GetOptions{}); err != nil {
			return driver.Record{}, outcome(err)
		}
		if object.GetResourceVersion() == tried {
			return driver.Record{}, fmt.Errorf("a part of %s has been deleted", object.GetName())
		}
	}
}

func (r records) Create(ctx context.Context, kind string, record driver.Record) (driver.Version, error) {
	return r.put(ctx, kind, record, "")
}

func (r records) Swap(ctx context.Context, kind string, record driver.Record) (driver.Version, error) {
	resourceVersion, old, ok := parseVersion(record.Version)
	if !ok {
		return "", r.refuse(ctx, kind, record.Key)
	}
	version, err := r.put(ctx, kind, record, resourceVersion)
	if err == nil {
		r.deleteParts(ctx, old)
	}
	return version, err
}

func (r records) Delete(ctx context.Context, kind, key string, version driver.Version) error {
	resourceVersion, old, ok := parseVersion(version)
	if !ok {
		return r.refuse(ctx, kind, key)
	}
	err := r.metadata.Delete(ctx, r.name(kind, key), metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &resourceVersion}})
	if err == nil {
		r.deleteParts(ctx, old)
	}
	return r.explain(outcome(err))
}

// put replaces the head at resourceVersion, or creates it if that is empty.
func (r records) put(ctx context.Context, kind string, record driver.Record, resourceVersion string) (driver.Version, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	h := head{kind: kind, key: record.Key, index: record.Index, parts: parts{write: strings.ToLower(rand.Text())}}
	value, err := r.writeParts(ctx, r.name(kind, record.Key), &h.parts, record.Value)
	if err != nil {
		r.deleteParts(ctx, h.parts)
		return "", r.explain(err)
	}
	object := r.newHead(h, value, record.Display)
	if object.SetResourceVersion(resourceVersion); resourceVersion == "" {
		object, err = r.namespace.create(ctx, r.objects, object)
	} else {
		object, err = r.objects.Update(ctx, object, metav1.UpdateOptions{})
	}
	if err == nil {
		return h.version(object), nil
	}
	if err = outcome(err); !refused(err) {
		// It may yet be committed, so its parts are left to Sweep.
		return "", r.explain(err)
	}
	// client-go repeats a request when told to, so a write can be refused for its own success.
	current, version, lookup := r.peek(ctx, r.name(kind, record.Key))
	if lookup != nil && !refused(lookup) {
		return "", r.explain(lookup)
	}
	if current.write == h.write {
		return version, nil
	}
	r.deleteParts(ctx, h.parts)
	return "", err
}

// peek reads a head without its value.
func (db *DB) peek(ctx context.Context, name string) (head, driver.Version, error) {
	object, err := db.metadata.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return head{}, "", outcome(err)
	}
	h, err := headOf(object)
	return h, h.version(object), err
}

// refuse answers a write at a version that no record has. The API server would
// take an empty one for leave to overwrite.
func (r records) refuse(ctx context.Context, kind, key string) error {
	if _, _, err := r.peek(ctx, r.name(kind, key)); err != nil {
		return r.explain(err)
	}
	return driver.ErrConflict
}
