package objectdiff

import (
	"fmt"
	"slices"
)

// listKeys are the fields by which Kubernetes' lists know their items, best first.
var listKeys = []string{"name", "mountPath", "devicePath", "containerPort", "port", "ip", "topologyKey", "key", "type", "host", "path"}

func keyOf(item any, field string) (string, bool) {
	fields, _ := item.(map[string]any)
	switch value := fields[field].(type) {
	case string, int64, float64:
		return fmt.Sprint(value), true
	default:
		return "", false
	}
}

// keysOf returns the items' values of a field, if each has one of its own.
func keysOf(list []any, field string) ([]string, bool) {
	keys, seen := make([]string, len(list)), make(map[string]bool, len(list))
	for i, item := range list {
		key, ok := keyOf(item, field)
		if !ok || seen[key] {
			return nil, false
		}
		keys[i], seen[key] = key, true
	}
	return keys, true
}

// pair is an item's positions in two lists, or -1 where it is absent.
type pair struct {
	segment Segment
	a, b    int
}

// pairUp matches the items of two lists: by a key or, if they are equally many
// maps, by position. Those of a come first, in order. It returns nil for lists
// that can only be compared as wholes.
func pairUp(a, b []any) (pairs []pair) {
	for _, field := range listKeys {
		keysA, okA := keysOf(a, field)
		keysB, okB := keysOf(b, field)
		if okA && okB {
			return pairByKey(field, keysA, keysB)
		}
	}
	if len(a) != len(b) || slices.ContainsFunc(slices.Concat(a, b), func(item any) bool { _, ok := item.(map[string]any); return !ok }) {
		return nil
	}
	for i := range a {
		pairs = append(pairs, pair{Segment{kind: indexedItem, index: i}, i, i})
	}
	return pairs
}

func pairByKey(field string, a, b []string) (pairs []pair) {
	positions := make(map[string]int, len(a))
	for i, key := range a {
		positions[key] = i
		pairs = append(pairs, pair{Segment{kind: keyedItem, name: field, value: key}, i, -1})
	}
	for j, key := range b {
		if i, shared := positions[key]; shared {
			pairs[i].b = j
		} else {
			pairs = append(pairs, pair{Segment{kind: keyedItem, name: field, value: key}, -1, j})
		}
	}
	return pairs
}

// reordered reports whether shared items have changed places, which matters to
// init containers and to variables that refer to each other.
func reordered(pairs []pair) bool {
	shared := slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return p.a < 0 || p.b < 0 })
	return !slices.IsSortedFunc(shared, func(x, y pair) int { return x.b - y.b })
}

func itemAt(list []any, i int) any {
	if i < 0 {
		return nil
	}
	return list[i]
}
