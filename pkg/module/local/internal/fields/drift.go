// Package fields reads and rewrites what Kubernetes records of who set each
// field of an object. It does no I/O.
package fields

import (
	"fmt"
	"hash/fnv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Manager is Helm's field manager, so that a release can move between the tools.
const Manager = "helm"

func ours(entry metav1.ManagedFieldsEntry) bool {
	return (entry.Manager == Manager || entry.Manager == tiller) && entry.Subresource == ""
}

// observation is what Item.observed holds.
type observation struct{ uid, version, ours, theirs string }

func observe(live metav1.Object) observation {
	own, others := fnv.New64a(), fnv.New32a()
	for _, entry := range live.GetManagedFields() {
		set := "{}"
		if entry.FieldsV1 != nil {
			set = entry.FieldsV1.GetRawString()
		}
		var changed int64
		if entry.Time != nil {
			changed = entry.Time.Unix()
		}
		if ours(entry) {
			fmt.Fprintln(own, entry.Operation, changed, set)
		} else {
			fmt.Fprintln(others, entry.Manager, changed, set)
		}
	}
	uid := fnv.New64a()
	fmt.Fprint(uid, live.GetUID())
	return observation{
		uid: fmt.Sprintf("%x", uid.Sum64()), version: live.GetResourceVersion(),
		ours: fmt.Sprintf("%x", own.Sum64()), theirs: fmt.Sprintf("%x", others.Sum32()),
	}
}

// Observe returns a note of an object that was just written, for Drifted.
func Observe(live metav1.Object) string {
	o := observe(live)
	return strings.Join([]string{o.uid, o.version, o.ours, o.theirs}, " ")
}

// Drifted reports whether applying the same content again could change an
// object that was observed before.
//
// Whoever changes or removes a field takes it from its manager, so drift shows
// in our entry, while status, defaults and other people's fields don't. A write
// under our own name shows in the entry's time, but only to the second: so a
// change that no other entry accounts for counts too.
func Drifted(observed string, live metav1.Object) bool {
	parts := strings.Split(observed, " ")
	if len(parts) != 4 || live.GetDeletionTimestamp() != nil {
		return true
	}
	then, now := observation{parts[0], parts[1], parts[2], parts[3]}, observe(live)
	return now.uid != then.uid || now.version != then.version && (now.ours != then.ours || now.theirs == then.theirs)
}
