package kube

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const (
	// partSize fits a Secret's 1 MiB, and in base64 etcd's 1.5 MiB.
	partSize   = 768 << 10
	partPrefix = "flotilla-part-"

	// writeTimeout keeps a head from committing parts that Sweep takes for abandoned.
	writeTimeout   = 5 * time.Minute
	abandonedAfter = time.Hour
)

// parts are the objects that hold a large value.
type parts struct {
	// write is random, and new for each write of a head.
	write string
	// count is 0 if the value is in the head.
	count int
}

func (p parts) name(i int) string { return partPrefix + p.write + "-" + strconv.Itoa(i) }

// writeParts returns what the head is to hold: a small value, or nothing.
func (db *DB) writeParts(ctx context.Context, owner string, p *parts, value []byte) ([]byte, error) {
	if len(value) <= partSize {
		return value, nil
	}
	for chunk := range slices.Chunk(value, partSize) {
		part := db.newObject(p.name(p.count), chunk)
		part.SetLabels(map[string]string{labelType: typePart})
		part.SetAnnotations(map[string]string{noteOwner: owner})
		p.count++
		// Only a repeat of this very request can have made it already.
		if _, err := db.namespace.create(ctx, db.objects, part); err != nil && !errors.Is(outcome(err), driver.ErrExists) {
			return nil, err
		}
	}
	return nil, nil
}

// assemble returns the record of a head, whose parts fetch gets by name.
func (db *DB) assemble(object *unstructured.Unstructured, fetch func(string) (*unstructured.Unstructured, error)) (driver.Record, error) {
	h, err := headOf(object)
	if err != nil {
		return driver.Record{}, err
	}
	value, err := db.valueOf(object)
	for i := 0; i < h.count && err == nil; i++ {
		var part *unstructured.Unstructured
		if part, err = fetch(h.name(i)); err == nil {
			var chunk []byte
			chunk, err = db.valueOf(part)
			value = append(value, chunk...)
		}
	}
	return driver.Record{Key: h.key, Version: h.version(object), Index: h.index, Value: value}, err
}

// deleteParts leaves to Sweep those that it can't delete.
func (db *DB) deleteParts(ctx context.Context, p parts) {
	for i := range p.count {
		_ = db.metadata.Delete(ctx, p.name(i), metav1.DeleteOptions{})
	}
}

// Sweep deletes the parts that crashes have left without a head, an hour or more
// before now. It is safe beside readers, writers and other sweeps.
func (db *DB) Sweep(ctx context.Context, now time.Time) error {
	return db.explain(db.eachMetadata(ctx, labelType+"="+typePart, func(part metav1.Object) error {
		if now.Sub(part.GetCreationTimestamp().Time) < abandonedAfter {
			return nil
		}
		owner, _, err := db.peek(ctx, part.GetAnnotations()[noteOwner])
		if errors.Is(err, driver.ErrNotFound) || err == nil && !strings.HasPrefix(part.GetName(), partPrefix+owner.write+"-") {
			err = outcome(db.metadata.Delete(ctx, part.GetName(), metav1.DeleteOptions{}))
		}
		if refused(err) {
			return nil
		}
		return err
	}))
}
