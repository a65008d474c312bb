package moduletest

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Person is the field manager of what a test does by hand.
const Person = "kubectl"

// Collection returns a client for the objects of an object's kind and namespace.
func (r *Release) Collection(o *modulev1.Object) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(manifest.IDOf(o.GetRef()).WithVersion(o.GetVersion()))
	return r.client.Resource(resource).Namespace(o.GetRef().GetNamespace())
}

// Live returns the object as the cluster has it, or nil.
func (r *Release) Live(o *modulev1.Object) *unstructured.Unstructured {
	r.Helper()
	live, err := r.Collection(o).Get(r.Context(), o.GetRef().GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	r.Check(err)
	return live
}

// Field returns what a JSONPath, such as ".data.value", finds in a live object;
// or "absent" if there is no such object.
func (r *Release) Field(o *modulev1.Object, path string) string {
	r.Helper()
	live := r.Live(o)
	if live == nil {
		return "absent"
	}
	query := jsonpath.New(path).AllowMissingKeys(true)
	r.Check(query.Parse("{" + path + "}"))
	var text strings.Builder
	r.Check(query.Execute(&text, live.Object))
	return text.String()
}

// WantField ends the test unless Field returns want.
func (r *Release) WantField(o *modulev1.Object, path, want string) {
	r.Helper()
	r.Want(manifest.IDOf(o.GetRef()).String()+" "+path, r.Field(o, path), want)
}

// WantGone ends the test if any of the objects exists.
func (r *Release) WantGone(objects ...*modulev1.Object) {
	r.Helper()
	for _, o := range objects {
		r.WantField(o, ".kind", "absent")
	}
}

// Put creates an object by hand.
func (r *Release) Put(o *modulev1.Object) {
	r.Helper()
	r.PutAs(Person, o)
}

// PutAs creates an object, without apply, as the given manager.
func (r *Release) PutAs(manager string, o *modulev1.Object) {
	r.Helper()
	decoded, err := manifest.Decode(o.GetContent().GetData())
	r.Check(err)
	_, err = r.Collection(o).Create(r.Context(), &decoded.Unstructured, metav1.CreateOptions{FieldManager: manager})
	r.Check(err)
}

// Edit changes an object by hand, with a merge patch in YAML.
func (r *Release) Edit(o *modulev1.Object, patch string, subresource ...string) {
	r.Helper()
	body, err := yaml.ToJSON([]byte("---\n" + patch))
	r.Check(err)
	_, err = r.Collection(o).Patch(r.Context(), o.GetRef().GetName(), types.MergePatchType, body, metav1.PatchOptions{FieldManager: Person}, subresource...)
	r.Check(err)
}

// Remove deletes an object by hand.
func (r *Release) Remove(o *modulev1.Object) {
	r.Helper()
	r.Check(r.Collection(o).Delete(r.Context(), o.GetRef().GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// Appears waits until an object exists, and returns its UID.
func (r *Release) Appears(o *modulev1.Object) string {
	r.Helper()
	r.Eventually(o.GetRef().GetName()+" exists", func() bool { return r.Live(o) != nil })
	return r.Field(o, ".metadata.uid")
}

// Finish plays the Job controller: it waits for a Job, and marks it as ended.
func (r *Release) Finish(job *modulev1.Object, succeeded bool) {
	r.Helper()
	r.Appears(job)
	now := time.Now().UTC().Format(time.RFC3339)
	status := "failed: 1, conditions: [{type: FailureTarget, status: 'True', reason: BackoffLimitExceeded}, {type: Failed, status: 'True', reason: BackoffLimitExceeded}]"
	if succeeded {
		status = fmt.Sprintf("succeeded: 1, completionTime: %q, conditions: [{type: SuccessCriteriaMet, status: 'True'}, {type: Complete, status: 'True'}]", now)
	}
	r.Edit(job, fmt.Sprintf("{status: {startTime: %q, %s}}", now, status), "status")
}

// Grant lets a subject of the kind User or Group do everything to some of the
// namespace's core resources, and returns once that is in force.
func (r *Release) Grant(kind, subject string, resources ...string) {
	r.Helper()
	name := "grant-" + strings.ToLower(rand.Text()[:8])
	r.Put(r.Unclaimed(fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %s}, rules: [{apiGroups: [''], resources: [%s], verbs: ['*']}]}",
		name, strings.Join(resources, ", "))))
	r.Put(r.Unclaimed(fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s}, roleRef: {kind: Role, name: %[1]s}, subjects: [{kind: %s, name: %q}]}", name, kind, subject)))
	who := map[string]any{"user": subject}
	if kind == "Group" {
		who = map[string]any{"groups": []any{subject}}
	}
	who["resourceAttributes"] = map[string]any{"namespace": r.Namespace, "verb": "get", "resource": resources[0]}
	reviews := r.client.Resource(schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "subjectaccessreviews"})
	r.Eventually("the grant is in force", func() bool {
		answer, err := reviews.Create(r.Context(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": who,
		}}, metav1.CreateOptions{})
		r.Check(err)
		allowed, _, _ := unstructured.NestedBool(answer.Object, "status", "allowed")
		return allowed
	})
}

// Account returns the user name of a service account in the release's namespace.
func (r *Release) Account(name string) string {
	return "system:serviceaccount:" + r.Namespace + ":" + name
}
