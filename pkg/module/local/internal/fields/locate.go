package fields

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
)

// union returns the fields of the chosen entries.
func union(entries []metav1.ManagedFieldsEntry, chosen func(metav1.ManagedFieldsEntry) bool) tree {
	all := tree{}
	for _, entry := range entries {
		var set tree
		// Kubernetes stores no entry that it can't decode.
		if chosen(entry) && entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &set) == nil {
			all.add(set)
		}
	}
	return all
}

func applied(entry metav1.ManagedFieldsEntry) bool {
	return ours(entry) && entry.Operation == metav1.ManagedFieldsOperationApply
}

// item returns the part of a list's tree that is about one of its items, or nil.
func (t tree) item(item any) tree {
	fields, _ := item.(map[string]any)
	for key, children := range t {
		prefix, text, _ := strings.Cut(key, ":")
		var identity any
		if kjson.Unmarshal([]byte(text), &identity) != nil {
			continue
		}
		keys, _ := identity.(map[string]any)
		matches := prefix == "k" || prefix == "v" && fmt.Sprint(identity) == fmt.Sprint(item)
		for name, value := range keys {
			matches = matches && fmt.Sprint(fields[name]) == fmt.Sprint(value)
		}
		if matches {
			return children
		}
	}
	return nil
}

// covers reports whether the tree has the field at path, or something within it.
func (t tree) covers(value any, path objectdiff.Path) bool {
	// A leaf may be a map or a list that is owned as a whole.
	if len(path) == 0 || len(t) == 0 {
		return t != nil
	}
	if key, ok := path[0].Key(); ok {
		fields, _ := value.(map[string]any)
		return t["f:"+key].covers(fields[key], path[1:])
	}
	items, _ := value.([]any)
	for i, item := range items {
		if path[0].Selects(i, item) {
			return t.item(item).covers(item, path[1:])
		}
	}
	return false
}

func foreign(entry metav1.ManagedFieldsEntry) bool {
	return !ours(entry) && entry.Subresource != "status"
}

// Shared reports whether another manager has set more of an object than its status.
func Shared(live metav1.Object) bool { return slices.ContainsFunc(live.GetManagedFields(), foreign) }

// Setters returns a function that finds the entry of the manager, other than
// ours, that last set a field of a live object. That is nil if there is none.
func Setters(live *unstructured.Unstructured) func(objectdiff.Path) *metav1.ManagedFieldsEntry {
	entries := slices.DeleteFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return !foreign(e) })
	trees := make([]tree, len(entries))
	for i := range entries {
		trees[i] = union(entries[i:i+1], func(metav1.ManagedFieldsEntry) bool { return true })
	}
	return func(path objectdiff.Path) (last *metav1.ManagedFieldsEntry) {
		for i := range entries {
			if len(trees[i]) > 0 && trees[i].covers(live.Object, path) && (last == nil || last.Time.Before(entries[i].Time)) {
				last = &entries[i]
			}
		}
		return last
	}
}

// Applied returns the part of a live object that our last apply set.
func Applied(live *unstructured.Unstructured) map[string]any {
	own := union(live.GetManagedFields(), applied)
	if len(own) == 0 {
		return nil
	}
	part, _ := own.extract(live.Object).(map[string]any)
	return part
}

func (t tree) extract(value any) any {
	if len(t) == 0 {
		return value
	}
	if items, ok := value.([]any); ok {
		var part []any
		for _, item := range items {
			if children := t.item(item); children != nil {
				part = append(part, children.extract(item))
			}
		}
		return part
	}
	fields, _ := value.(map[string]any)
	part := map[string]any{}
	for key, inner := range fields {
		if children := t["f:"+key]; children != nil {
			part[key] = children.extract(inner)
		}
	}
	return part
}

// WithoutDropped returns the answer to a dry run, less the fields that it would
// have removed had the object's entries been the migrated ones.
func WithoutDropped(after *unstructured.Unstructured, migrated []metav1.ManagedFieldsEntry) *unstructured.Unstructured {
	kept := union(after.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return !ours(e) || applied(e) })
	trimmed := after.DeepCopy()
	union(migrated, ours).drop(trimmed.Object, kept)
	return trimmed
}

// drop removes from a value, in place, the tree's fields that kept lacks.
func (t tree) drop(value any, kept tree) any {
	goes := func(own, kept tree) bool { return own != nil && kept == nil && (len(own) == 0 || own["."] != nil) }
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if own := t["f:"+key]; goes(own, kept["f:"+key]) {
				delete(value, key)
			} else if len(own) > 0 {
				value[key] = own.drop(inner, kept["f:"+key])
			}
		}
	case []any:
		value = slices.DeleteFunc(value, func(item any) bool { return goes(t.item(item), kept.item(item)) })
		for _, item := range value {
			t.item(item).drop(item, kept.item(item))
		}
		return value
	}
	return value
}
