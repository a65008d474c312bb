package cases_test

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// locate returns an object that is given as YAML, and a client for its kind.
func (r release) locate(text string) (*unstructured.Unstructured, dynamic.ResourceInterface) {
	r.t.Helper()
	object := &unstructured.Unstructured{}
	fleettest.Check(r.t, yaml.Unmarshal([]byte(text), &object.Object))
	client, err := dynamic.NewForConfig(r.Config)
	fleettest.Check(r.t, err)
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	if strings.HasSuffix(resource.Group, ".k8s.io") {
		return object, client.Resource(resource)
	}
	return object, client.Resource(resource).Namespace(r.Namespace)
}

const absent = "(no such object)"

// field returns what a JSONPath finds in the live object of a template, or absent.
func (r release) field(template, path string) string {
	r.t.Helper()
	object, client := r.locate(template)
	live, err := client.Get(r.t.Context(), object.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return absent
	}
	fleettest.Check(r.t, err)
	query, found := jsonpath.New(path).AllowMissingKeys(true), &strings.Builder{}
	fleettest.Check(r.t, query.Parse("{"+path+"}"))
	fleettest.Check(r.t, query.Execute(found, live.Object))
	return found.String()
}

func (r release) want(template, path, want string) {
	r.t.Helper()
	if got := r.field(template, path); got != want {
		r.t.Fatalf("%s is %.200q, want %.200q, in the live object of\n%.300s", path, got, want, template)
	}
}

// edit changes a live object by hand, with a merge patch.
func (r release) edit(template, patch string, subresource ...string) {
	r.t.Helper()
	object, client := r.locate(template)
	_, err := client.Patch(r.t.Context(), object.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "kubectl"}, subresource...)
	fleettest.Check(r.t, err)
}

func (r release) create(template string) {
	r.t.Helper()
	object, client := r.locate(template)
	_, err := client.Create(r.t.Context(), object, metav1.CreateOptions{})
	fleettest.Check(r.t, err)
}

func (r release) remove(template string) {
	r.t.Helper()
	object, client := r.locate(template)
	fleettest.Check(r.t, client.Delete(r.t.Context(), object.GetName(), metav1.DeleteOptions{}))
}
