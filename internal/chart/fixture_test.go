package chart_test

import (
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

type files = charttest.Files

// install returns the input of a first revision, with values as JSON.
func install(values string) chart.Input {
	return chart.Input{
		Release:  &flotillav1.ReleaseRef{Cluster: "edge", Namespace: "store", Name: "shop"},
		Revision: 1,
		Chart:    &flotillav1.ChartInput{Values: []byte(values)},
	}
}

// printing returns a chart whose notes are one template.
func printing(template string) files { return files{"templates/NOTES.txt": template} }

func try(t *testing.T, content files, in chart.Input) (*chart.Output, error) {
	t.Helper()
	bundle, err := chart.Load(charttest.Chart(t, content))
	if err != nil {
		return nil, err
	}
	return bundle.Render(t.Context(), in, nil)
}

func render(t *testing.T, content files, in chart.Input) *chart.Output {
	t.Helper()
	out, err := try(t, content, in)
	check(t, err)
	return out
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantProblem(t *testing.T, err error, reason flotillav1.Reason, parts ...string) {
	t.Helper()
	if !problem.Is(err, reason) {
		t.Fatalf("got %s (%.500v), want %s", problem.ReasonOf(err), err, reason)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("no %q in: %.1000v", part, err)
		}
	}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
