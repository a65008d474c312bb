package chart

import (
	"encoding/json"
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// userValues returns the request's values with those that an upgrade keeps. To
// reuse values also replaces the chart's defaults with the old computed values.
func userValues(c *helmchart.Chart, in Input) (map[string]any, error) {
	if len(in.Chart.GetValues()) > MaxValuesBytes {
		return nil, tooLarge("the size of the values", MaxValuesBytes)
	}
	given, err := values.Decode(in.Chart.GetValues())
	if err != nil {
		return nil, problem.New(problem.Invalid, "%w", err)
	}
	if !in.IsUpgrade || in.ValuesMode == flotillav1.ValuesMode_VALUES_MODE_RESET {
		return given, nil
	}
	previous, err := values.Decode(in.PreviousValues)
	if err != nil {
		return nil, fmt.Errorf("the current revision: %w", err)
	}
	switch in.ValuesMode {
	case flotillav1.ValuesMode_VALUES_MODE_REUSE:
		if c.Values, err = computed(c.Name(), in.PreviousChartValues, previous); err != nil {
			return nil, fmt.Errorf("the current revision: %w", err)
		}
		defaults, err := computed(c.Name(), in.PreviousChartValues, nil)
		if err != nil {
			return nil, fmt.Errorf("the current revision: %w", err)
		}
		given = util.CoalesceTables(given, previous)
		restoreRemoved(c.Values, defaults, given)
		return given, nil
	case flotillav1.ValuesMode_VALUES_MODE_RESET_THEN_REUSE:
		return util.CoalesceTables(given, previous), nil
	default:
		if len(given) == 0 {
			return previous, nil
		}
		return given, nil
	}
}

// restoreRemoved puts back the defaults that the user's nulls removed, for them to
// remove again. A null that finds no default would reach the templates.
func restoreRemoved(into, defaults, user map[string]any) {
	for key, value := range user {
		old, hasDefault := defaults[key]
		if _, kept := into[key]; value == nil && hasDefault && !kept {
			into[key] = old
		}
		innerInto, _ := into[key].(map[string]any)
		innerDefaults, _ := old.(map[string]any)
		if innerUser, _ := value.(map[string]any); innerInto != nil {
			restoreRemoved(innerInto, innerDefaults, innerUser)
		}
	}
}

// ComputedValues returns a revision's values merged over its chart's defaults.
func ComputedValues(content *flotillav1.RevisionContent) (map[string]any, error) {
	user, err := values.Decode(content.GetValues())
	if err != nil {
		return nil, err
	}
	return computed("chart", content.GetChartValues(), user)
}

// computed needs no subcharts: those that Chart.yaml declares have had their
// defaults folded into the recorded ones.
func computed(name string, defaults []byte, user map[string]any) (map[string]any, error) {
	c := &helmchart.Chart{Metadata: &helmchart.Metadata{Name: name}}
	if len(defaults) > 0 {
		// Not values.Decode: every number of a values.yaml is a float.
		if err := json.Unmarshal(defaults, &c.Values); err != nil {
			return nil, fmt.Errorf("decoding the chart's default values: %w", err)
		}
	}
	return util.CoalesceValues(c, user)
}

// mergeError reports a failure to merge values without the value that Helm's
// message ends with, which may be a secret.
func mergeError(err error) error {
	cause, _, _ := strings.Cut(err.Error(), ": ")
	return problem.New(problem.Chart, "merging values: %s: the values of a subchart must be a map", cause)
}
