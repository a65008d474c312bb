package objectdiff

import (
	"fmt"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Manifests compares two rendered manifests of a release in the given
// namespace, which objects that name none are taken to be in. The diffs are in
// the order of after, followed by the deletions; a ref has a namespace only if
// that is another. An object that is the same in both has no diff.
func Manifests(before, after, namespace string) ([]*flotillav1.ObjectDiff, error) {
	oldKeys, old, err := index(before, namespace)
	if err != nil {
		return nil, err
	}
	keys, current, err := index(after, namespace)
	if err != nil {
		return nil, err
	}
	var diffs []*flotillav1.ObjectDiff
	for _, key := range keys {
		diff := &flotillav1.ObjectDiff{Ref: refOf(current[key]), Action: flotillav1.Action_ACTION_CREATED}
		var was map[string]any
		if old[key] != nil {
			diff.Action, was = flotillav1.Action_ACTION_UPDATED, old[key].Object
		}
		if diff.Fields = Fields(was, current[key].Object); len(diff.GetFields()) > 0 {
			diffs = append(diffs, diff)
		}
	}
	for _, key := range oldKeys {
		if current[key] == nil {
			diffs = append(diffs, &flotillav1.ObjectDiff{Ref: refOf(old[key]), Action: flotillav1.Action_ACTION_DELETED})
		}
	}
	return diffs, nil
}

// occurrence tells apart the objects that share a generateName.
type occurrence struct {
	id manifest.ID
	n  int
}

func index(text, namespace string) ([]occurrence, map[occurrence]*manifest.Object, error) {
	objects, err := manifest.Parse(text, "the manifest")
	if err != nil {
		return nil, nil, err
	}
	keys, byKey, counts := make([]occurrence, len(objects)), map[occurrence]*manifest.Object{}, map[manifest.ID]int{}
	for i, o := range objects {
		if err := o.FoldStringData(); err != nil {
			return nil, nil, problem.New(problem.Chart, "%s: %s: %w", o.Source, manifest.IDOf(o.Ref()), err)
		}
		if o.GetNamespace() == namespace {
			o.SetNamespace("")
		}
		id := manifest.IDOf(refOf(o))
		keys[i] = occurrence{id, counts[id]}
		byKey[keys[i]] = o
		counts[id]++
	}
	return keys, byKey, nil
}

func refOf(o *manifest.Object) *flotillav1.ObjectRef {
	ref := o.Ref()
	if ref.GetName() == "" {
		ref.Name = fmt.Sprint(o.GetGenerateName(), "*")
	}
	return ref
}
