package fields

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// tiller is Helm 2's manager, where it gave its name.
const tiller = "tiller"

// nameless reports whether an entry may be Helm 2's as well as anyone's: Go's
// default name, or Kubernetes' for what was written before it kept managers.
func nameless(entry metav1.ManagedFieldsEntry) bool {
	return entry.Subresource == "" && (entry.Manager == "Go-http-client" || entry.Manager == "before-first-apply")
}

// Unclaimed reports whether an object has no field that is known to be a chart's.
func Unclaimed(live metav1.Object) bool {
	return !slices.ContainsFunc(live.GetManagedFields(), ours)
}

// Inherited returns the entries that make an object's former content ours, given
// the object after a dry run of applying that. What else the nameless managers had
// becomes nobody's, and so stays, like a default, until what holds it is removed.
func Inherited(live, tried metav1.Object) []metav1.ManagedFieldsEntry {
	entries := slices.DeleteFunc(slices.Clone(live.GetManagedFields()), nameless)
	for _, entry := range tried.GetManagedFields() {
		if applied(entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// WithoutFormer is WithoutDropped for the entries of Inherited.
func WithoutFormer(after *unstructured.Unstructured, inherited []metav1.ManagedFieldsEntry) *unstructured.Unstructured {
	kept := union(after.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return !nameless(e) })
	former, trimmed := union(inherited, ours), after.DeepCopy()
	former.ownWholes()
	former.drop(trimmed.Object, kept)
	return trimmed
}

// ownWholes marks each structure as owned, as an apply removes one whole once
// nobody has a field in it.
func (t tree) ownWholes() {
	for _, inner := range t {
		if len(inner) > 0 {
			inner.ownWholes()
			inner["."] = tree{}
		}
	}
}
