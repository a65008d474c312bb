package chart_test

import (
	"fmt"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/chart"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	unspecified    = flotillav1.ValuesMode_VALUES_MODE_UNSPECIFIED
	reset          = flotillav1.ValuesMode_VALUES_MODE_RESET
	reuse          = flotillav1.ValuesMode_VALUES_MODE_REUSE
	resetThenReuse = flotillav1.ValuesMode_VALUES_MODE_RESET_THEN_REUSE
)

func withDefaults(defaults string) files {
	return files{"values.yaml": defaults, "templates/NOTES.txt": "{{ .Values }}"}
}

func upgrade(from *chart.Output, mode flotillav1.ValuesMode, values string) chart.Input {
	in := install(values)
	in.IsUpgrade, in.ValuesMode = true, mode
	in.PreviousValues, in.PreviousChartValues = from.Content.GetValues(), from.Content.GetChartValues()
	return in
}

func TestValuesModes(t *testing.T) {
	first := render(t, withDefaults("default: old\ndropped: old"), install(`{"given": {"a": 1}}`))
	for _, test := range []struct {
		mode                flotillav1.ValuesMode
		given, stored, seen string
	}{
		{unspecified, "", `{"given":{"a":1}}`, "map[default:new given:map[a:1]]"},
		{unspecified, `{"given": {"b": 2}}`, `{"given":{"b":2}}`, "map[default:new given:map[b:2]]"},
		{reset, "", `{}`, "map[default:new]"},
		{reuse, `{"given": {"b": 2}}`, `{"given":{"a":1,"b":2}}`, "map[default:old dropped:old given:map[a:1 b:2]]"},
		{resetThenReuse, `{"given": {"b": 2}}`, `{"given":{"a":1,"b":2}}`, "map[default:new given:map[a:1 b:2]]"},
	} {
		t.Run(test.mode.String(), func(t *testing.T) {
			out := render(t, withDefaults("default: new"), upgrade(first, test.mode, test.given))
			wantText(t, string(out.Content.GetValues()), test.stored)
			wantText(t, out.Content.GetNotes(), test.seen)
		})
	}
}

func TestStoredValuesKeepTheirTypesAndNulls(t *testing.T) {
	const want = "map[default:1e+06 float:1e+06 huge:9007199254740993 list:[1000000] nested:map[kept:true] set:1000000]"
	content := withDefaults("default: 1000000\nremoved: here\nnested: {removed: here, kept: true}")
	for _, mode := range []flotillav1.ValuesMode{unspecified, reuse, resetThenReuse} {
		t.Run(mode.String(), func(t *testing.T) {
			out := render(t, content, install(
				`{"set": 1000000, "float": 1000000.0, "huge": 9007199254740993, "list": [1000000], "removed": null, "nested": {"removed": null}}`))
			for range 3 {
				wantText(t, out.Content.GetNotes(), want)
				computed, err := chart.ComputedValues(out.Content)
				check(t, err)
				wantText(t, fmt.Sprint(computed), want)
				out = render(t, content, upgrade(out, mode, ""))
			}
		})
	}
}
