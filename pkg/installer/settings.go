package installer

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/flotilla-sh/flotilla/internal/chart"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// settings are those of a revision's values that the installer acts on itself.
type settings struct {
	ServiceAccount struct{ Name string }
	Image          struct{ Tag string }

	Advertise, KeySecret, AdminSecret string
	Service                           struct{ Type, LoadBalancerAddress string }
	Storage                           struct{ Driver string }

	Join       struct{ ExistingSecret string }
	Namespaces []string
}

// computed reads a revision's values, with its chart's defaults, as JSON.
func computed[T any](content *flotillav1.RevisionContent) (into T, err error) {
	all, err := chart.ComputedValues(content)
	if err != nil {
		return into, err
	}
	encoded, err := json.Marshal(all)
	if err != nil {
		return into, err
	}
	err = json.Unmarshal(encoded, &into)
	return into, err
}

// differences returns the top-level keys that other values would change in a
// revision. Its own defaults are used, as a newer chart's are nobody's request.
func differences(content *flotillav1.RevisionContent, values []byte) ([]string, error) {
	before, err := computed[map[string]any](content)
	if err != nil {
		return nil, err
	}
	after, err := computed[map[string]any](&flotillav1.RevisionContent{Values: values, ChartValues: content.GetChartValues()})
	return slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(key string) bool { return reflect.DeepEqual(before[key], after[key]) }), err
}

// with returns values that also have one within a table, and changes neither.
func with(values map[string]any, table, key, value string) map[string]any {
	inner, outer := map[string]any{}, map[string]any{}
	given, _ := values[table].(map[string]any)
	maps.Copy(inner, given)
	maps.Copy(outer, values)
	inner[key], outer[table] = value, inner
	return outer
}
