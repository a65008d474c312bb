package fields

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// tree is a set of fields as an entry encodes it: "f:NAME" for a key of a map,
// and other prefixes for the items of a list.
type tree map[string]tree

func (t tree) add(other tree) {
	for key, children := range other {
		if t[key] == nil {
			t[key] = tree{}
		}
		t[key].add(children)
	}
}

func (t tree) isMap() bool {
	for key := range t {
		if strings.HasPrefix(key, "f:") {
			return true
		}
	}
	return false
}

// Merge returns the body of an update that does what an apply of wanted would,
// for content that apply refuses: what we set before and no longer want goes,
// and what others set stays. Unlike apply, it replaces each list as a whole.
func Merge(live *unstructured.Unstructured, wanted map[string]any) (map[string]any, error) {
	own, others := tree{}, tree{}
	for _, entry := range live.GetManagedFields() {
		if entry.FieldsV1 == nil {
			continue
		}
		var set tree
		if err := json.Unmarshal(entry.FieldsV1.GetRawBytes(), &set); err != nil {
			return nil, err
		}
		if ours(entry) {
			own.add(set)
		} else {
			others.add(set)
		}
	}
	merged := live.DeepCopy()
	merged.SetManagedFields(nil)
	strip(merged.Object, own, others)
	overlay(merged.Object, wanted)
	return merged.Object, nil
}

func strip(object map[string]any, own, others tree) {
	for key, children := range own {
		name, isField := strings.CutPrefix(key, "f:")
		inner, isMap := object[name].(map[string]any)
		switch {
		case !isField:
		case isMap && children.isMap():
			if strip(inner, children, others[key]); len(inner) == 0 {
				delete(object, name)
			}
		case others[key] == nil:
			delete(object, name)
		}
	}
}

func overlay(object, wanted map[string]any) {
	for name, value := range wanted {
		inner, isMap := object[name].(map[string]any)
		if wantedInner, wantsMap := value.(map[string]any); isMap && wantsMap {
			overlay(inner, wantedInner)
		} else if value != nil {
			object[name] = value
		}
	}
}
