package kube

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
	"github.com/flotilla-sh/flotilla/server/internal/store/memory"
)

// snapshotPage bounds a response at about 100 MiB.
const snapshotPage = 100

// Snapshot reads a whole store into memory, as it is at one moment: the pages of
// one list all come from the same revision of etcd. It creates nothing.
//
// A value that has lost a part is returned short, and so fails to decrypt like
// any other that is damaged.
func Snapshot(ctx context.Context, namespace *Namespace, resource Resource) (driver.Records, driver.Blobs, error) {
	db := newDB(namespace, resource)
	objects := map[string]*unstructured.Unstructured{}
	for options := (metav1.ListOptions{LabelSelector: labelType, Limit: snapshotPage}); ; {
		list, err := db.objects.List(ctx, options)
		if apierrors.IsNotFound(err) {
			err = fmt.Errorf("their CRD is not installed: %w", err)
		}
		if err != nil {
			return nil, nil, db.explain(err)
		}
		for i := range list.Items {
			objects[list.Items[i].GetName()] = &list.Items[i]
		}
		if options.Continue = list.GetContinue(); options.Continue == "" {
			break
		}
	}
	fetch := func(name string) (*unstructured.Unstructured, error) {
		if part, ok := objects[name]; ok {
			return part, nil
		}
		return nil, driver.ErrNotFound
	}
	records, content := &memory.Records{}, &memory.Blobs{}
	for _, object := range objects {
		class := object.GetLabels()[labelType]
		if class == typePart {
			continue
		}
		record, err := db.assemble(object, fetch)
		if err != nil && !errors.Is(err, driver.ErrNotFound) {
			return nil, nil, db.explain(err)
		}
		if h, _ := headOf(object); class == typeBlob {
			err = content.Put(ctx, h.key, record.Value)
		} else {
			_, err = records.Create(ctx, h.kind, record)
		}
		if err != nil {
			return nil, nil, db.explain(fmt.Errorf("%s repeats another object: %w", object.GetName(), err))
		}
	}
	return records, content, nil
}
