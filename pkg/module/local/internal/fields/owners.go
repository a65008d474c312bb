package fields

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// owners returns the fields of each manager.
func owners(live metav1.Object) map[string]*fieldpath.Set {
	owned := map[string]*fieldpath.Set{Manager: fieldpath.NewSet()}
	for _, entry := range live.GetManagedFields() {
		set := fieldpath.NewSet()
		// Kubernetes stores no entry that it can't decode.
		if entry.Subresource == "status" || entry.FieldsV1 == nil || set.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
			continue
		}
		if ours(entry) {
			entry.Manager = Manager
		}
		if earlier := owned[entry.Manager]; earlier != nil {
			set = set.Union(earlier)
		}
		owned[entry.Manager] = set
	}
	return owned
}

// Taken returns the fields that a write took from other managers, each as
// "PATH (MANAGER)".
func Taken(before, after metav1.Object) []string {
	if !slices.ContainsFunc(before.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return !ours(e) && e.Subresource != "status" }) {
		return nil
	}
	now := owners(after)
	var taken []string
	for manager, had := range owners(before) {
		if has := now[manager]; has != nil {
			had = had.Difference(has)
		}
		for path := range had.Intersection(now[Manager]).Leaves().All() {
			taken = append(taken, fmt.Sprintf("%s (%s)", path, manager))
		}
	}
	slices.Sort(taken)
	return taken
}

// OwnsSpec reports whether an apply without a field of the spec would give it up.
func OwnsSpec(live metav1.Object, field string) bool {
	return owners(live)[Manager].Has(fieldpath.MakePathOrDie("spec", field))
}

// Migrated returns the entries that an object needs for an apply to remove what
// the chart no longer has, or nil if it has them. Helm 2 and 3, and our own updates,
// leave entries that an apply takes for another manager's; Helm 4 records a
// Secret's keys under stringData, where they never are.
func Migrated(live metav1.Object, secret bool) ([]metav1.ManagedFieldsEntry, error) {
	upgraded := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ManagedFields: slices.Clone(live.GetManagedFields())}}
	if !secret && !slices.ContainsFunc(upgraded.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return ours(e) && e.Operation == metav1.ManagedFieldsOperationUpdate
	}) {
		return nil, nil
	}
	upgraded = upgraded.DeepCopy()
	if err := csaupgrade.UpgradeManagedFields(upgraded, sets.New(Manager, tiller), Manager); err != nil {
		return nil, err
	}
	for _, entry := range upgraded.ManagedFields {
		if secret && ours(entry) && entry.FieldsV1 != nil {
			if err := foldStringData(entry.FieldsV1); err != nil {
				return nil, err
			}
		}
	}
	if reflect.DeepEqual(upgraded.ManagedFields, live.GetManagedFields()) {
		return nil, nil
	}
	return upgraded.ManagedFields, nil
}

func foldStringData(entry *metav1.FieldsV1) error {
	var set tree
	if err := json.Unmarshal(entry.GetRawBytes(), &set); err != nil || set["f:stringData"] == nil {
		return err
	}
	keys := set["f:stringData"]
	maps.Copy(keys, set["f:data"])
	set["f:data"] = keys
	delete(set, "f:stringData")
	raw, err := json.Marshal(set)
	entry.SetRawBytes(raw)
	return err
}
