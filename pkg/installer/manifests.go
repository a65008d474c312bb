package installer

import (
	"context"
	"encoding/base64"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
)

// Manifests returns what Upgrade would make, in order, and changes nothing. The
// last is Helm's record, so applying them gives an installation like any other.
// They hold the join token and the TLS key, if those were given.
func (i *Installation) Manifests(ctx context.Context) (objects []*unstructured.Unstructured, err error) {
	var h history
	if i.module != nil {
		if h, err = i.history(ctx); err != nil {
			return nil, err
		}
	}
	d, err := i.render(ctx, h, i.options.Values)
	if err != nil {
		return nil, err
	}
	if i.module != nil {
		if err := i.checkNeighbours(ctx, h, d.settings); err != nil {
			return nil, err
		}
	}
	// It has no labels here, as the namespace may exist and hold other things.
	objects = append(objects, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": i.release.GetNamespace()},
	}})
	if i.options.JoinToken != "" {
		objects = append(objects, i.secret(i.joinSecretName(), "Opaque", joinKey, []byte(i.options.JoinToken)))
	}
	for _, object := range d.objects {
		objects = append(objects, &object.Unstructured)
	}

	head, err := d.record()
	if err != nil {
		return nil, err
	}
	data, err := helmrecord.Finish(head, d.revision)
	if err != nil {
		return nil, err
	}
	record := i.secret(fmt.Sprintf("sh.helm.release.v1.%s.v%d", i.release.GetName(), d.revision.GetNumber()), "helm.sh/release.v1", "release", data)
	record.SetLabels(helmrecord.Labels(d.revision))
	return append(objects, record), nil
}

func (i *Installation) secret(name, kind, key string, data []byte) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": kind,
		"metadata": map[string]any{"name": name, "namespace": i.release.GetNamespace()},
		"data":     map[string]any{key: base64.StdEncoding.EncodeToString(data)},
	}}
}
