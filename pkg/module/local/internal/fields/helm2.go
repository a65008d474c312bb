package fields

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	entries := WithoutNameless(live)
	for _, entry := range tried.GetManagedFields() {
		if applied(entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// WithoutNameless returns the entries of the managers that can be told apart.
func WithoutNameless(object metav1.Object) []metav1.ManagedFieldsEntry {
	return slices.DeleteFunc(slices.Clone(object.GetManagedFields()), nameless)
}
