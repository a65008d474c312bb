package objectdiff

import (
	"maps"
	"slices"
	"strings"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Limits on the rules of one policy, which every revision's summary holds.
const (
	maxRules      = 100
	maxRulesBytes = 16 << 10
)

// CheckRules refuses rules that are malformed, or too many.
func CheckRules(rules []*flotillav1.IgnoreRule) error {
	size := 0
	for _, rule := range rules {
		size += len(rule.GetKind()) + len(rule.GetName()) + len(strings.Join(rule.GetPaths(), " "))
		if len(rules) > maxRules || size > maxRulesBytes {
			return problem.New(problem.Limit, "the drift ignore rules are over the limit of %d rules and %d KiB", maxRules, maxRulesBytes>>10)
		}
		if rule.GetKind() == "" && rule.GetName() == "" && len(rule.GetPaths()) == 0 {
			return problem.New(problem.Invalid, "a drift ignore rule needs a kind, a name or a path: to ignore everything, turn drift off")
		}
		for _, text := range rule.GetPaths() {
			if _, err := ParsePath(text); err != nil {
				return problem.New(problem.Invalid, "the drift ignore path %.200q: %w", text, err)
			}
		}
	}
	return nil
}

// Ignored returns the paths that rules ignore in an object, and whether they
// ignore all of it. A path that CheckRules would refuse ignores nothing.
func Ignored(rules []*flotillav1.IgnoreRule, ref *flotillav1.ObjectRef) (paths []Path, whole bool) {
	for _, rule := range rules {
		if rule.GetKind() != "" && !strings.EqualFold(rule.GetKind(), ref.GetKind()) || rule.GetName() != "" && rule.GetName() != ref.GetName() {
			continue
		}
		whole = whole || len(rule.GetPaths()) == 0
		for _, text := range rule.GetPaths() {
			if path, err := ParsePath(text); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths, whole
}

// Injected returns a rule for the fields of an object that controllers fill in,
// whatever a chart has there, or nil if it has no such fields.
func Injected(object map[string]any) *flotillav1.IgnoreRule {
	kind, _ := object["kind"].(string)
	metadata, _ := object["metadata"].(map[string]any)
	name, _ := metadata["name"].(string)
	var path string
	switch {
	case kind == "MutatingWebhookConfiguration", kind == "ValidatingWebhookConfiguration":
		path = "webhooks[*].clientConfig.caBundle"
	case kind == "CustomResourceDefinition":
		path = "spec.conversion.webhook.clientConfig.caBundle"
	case kind == "APIService":
		path = "spec.caBundle"
	case kind == "ClusterRole" && object["aggregationRule"] != nil:
		path = "rules"
	default:
		return nil
	}
	return &flotillav1.IgnoreRule{Kind: kind, Name: name, Paths: []string{path}}
}

// Hold returns object with the values that live has at the paths, and without
// those that live lacks. The result shares its parts with the arguments.
func Hold(object, live map[string]any, paths []Path) map[string]any {
	for _, path := range paths {
		object, _ = hold(object, live, path).(map[string]any)
	}
	return object
}

func hold(value, live any, path Path) any {
	if len(path) == 0 {
		return live
	}
	if kind := path[0].kind; kind != mapKey && kind != anyKey {
		return holdItems(value, live, path)
	}
	fields, liveFields, ok := both[map[string]any](value, live)
	if !ok {
		return value
	}
	keys := []string{path[0].name}
	if path[0].kind == anyKey {
		keys = slices.AppendSeq(slices.Collect(maps.Keys(fields)), maps.Keys(liveFields))
	}
	held := map[string]any{}
	maps.Copy(held, fields)
	for _, key := range keys {
		if held[key] = hold(fields[key], liveFields[key], path[1:]); held[key] == nil {
			delete(held, key)
		}
	}
	if len(held) == 0 && (value == nil || live == nil && len(fields) > 0) {
		return nil
	}
	return held
}

// holdItems adds or removes an item only if the path ends at it. One that live
// lacks is otherwise kept whole, as its fields may be required.
func holdItems(value, live any, path Path) any {
	items, liveItems, ok := both[[]any](value, live)
	segment, rest := path[0], path[1:]
	switch {
	case !ok:
		return value
	case segment.kind == anyItem && len(rest) == 0:
		return live
	}
	partners := counterparts(items, liveItems, segment)
	var held []any
	for i, item := range items {
		switch partner := itemAt(liveItems, partners[i]); {
		case !segment.Selects(i, item), partner == nil && len(rest) > 0:
			held = append(held, item)
		case partner != nil:
			held = append(held, hold(item, partner, rest))
		}
	}
	for j, item := range liveItems {
		if len(rest) == 0 && segment.Selects(j, item) && !slices.Contains(partners, j) {
			held = slices.Insert(held, placeOf(j, held, liveItems), item)
		}
	}
	switch {
	case len(held) > 0:
		return held
	case len(items) == 0:
		return value
	default:
		return nil
	}
}

// placeOf returns where among the items the one at position j of live belongs.
func placeOf(j int, items, live []any) int {
	for _, p := range pairUp(items, live) {
		if p.a >= 0 && p.b > j {
			return p.a
		}
	}
	return len(items)
}

// counterparts returns the position in live of each item, or -1.
func counterparts(items, live []any, segment Segment) []int {
	partners := slices.Repeat([]int{-1}, len(items))
	if segment.kind == anyItem {
		for _, p := range pairUp(items, live) {
			if p.a >= 0 {
				partners[p.a] = p.b
			}
		}
		return partners
	}
	next := 0
	for i, item := range items {
		for ; segment.Selects(i, item) && next < len(live) && partners[i] < 0; next++ {
			if segment.Selects(next, live[next]) {
				partners[i] = next
			}
		}
	}
	return partners
}
