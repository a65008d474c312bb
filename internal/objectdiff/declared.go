package objectdiff

import "maps"

// Bare returns an object without its status, and without the metadata that
// Kubernetes keeps for itself.
func Bare(object map[string]any) map[string]any {
	object = maps.Clone(object)
	delete(object, "status")
	if metadata, ok := object["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		for _, key := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink"} {
			delete(metadata, key)
		}
		object["metadata"] = metadata
	}
	return object
}

// Declared returns the part of live that any of the shapes has a field for.
func Declared(live map[string]any, shapes ...map[string]any) map[string]any {
	values := make([]any, len(shapes))
	for i, shape := range shapes {
		values[i] = shape
	}
	part, _ := declared(live, values).(map[string]any)
	return part
}

func declared(live any, shapes []any) any {
	switch live := live.(type) {
	case map[string]any:
		inner := map[string][]any{}
		for _, shape := range shapes {
			fields, _ := shape.(map[string]any)
			for key, value := range fields {
				if value != nil && live[key] != nil {
					inner[key] = append(inner[key], value)
				}
			}
		}
		part := make(map[string]any, len(inner))
		for key, shapes := range inner {
			part[key] = declared(live[key], shapes)
		}
		return part
	case []any:
		return declaredItems(live, shapes)
	default:
		return live
	}
}

func declaredItems(live, shapes []any) []any {
	inner := make([][]any, len(live))
	for _, shape := range shapes {
		items, _ := shape.([]any)
		pairs := pairUp(live, items)
		if pairs == nil {
			return live
		}
		for _, p := range pairs {
			if p.a >= 0 && p.b >= 0 {
				inner[p.a] = append(inner[p.a], items[p.b])
			}
		}
	}
	part := []any{}
	for i, item := range live {
		if inner[i] != nil {
			part = append(part, declared(item, inner[i]))
		}
	}
	return part
}
