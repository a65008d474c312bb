package drift

import (
	"testing"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

func TestOnlyAReleaseWithNothingToTellIsPassedOver(t *testing.T) {
	for name, c := range map[string]struct {
		operation, mark string
		known           *storev1.Drift
		calm            bool
	}{
		"as it was applied": {"op-1", "", &storev1.Drift{}, true},
		"a mark compared":   {"op-1", "a", &storev1.Drift{Mark: "a"}, true},
		"a new mark":        {"op-1", "b", &storev1.Drift{Mark: "a"}, false},
		"drifted":           {"op-1", "a", &storev1.Drift{Mark: "a", Summary: &flotillav1.DriftSummary{Objects: 1}}, false},
		"unchecked":         {"op-1", "", &storev1.Drift{UncheckedBecause: "forbidden"}, false},
		"made by Helm":      {"", "", &storev1.Drift{}, false},
	} {
		revision := &flotillav1.Revision{Number: 1, Status: release.Deployed, OperationId: c.operation}
		c.known.Baseline = release.BaselineOf(revision)
		record := &storev1.Release{
			Ref: &flotillav1.ReleaseRef{Namespace: "shop", Name: "web"}, Drift: c.known,
			History: &storev1.History{Revisions: []*storev1.Revision{{Summary: revision}}},
		}
		m := &monitor{marks: map[key]*modulev1.Mark{{"shop", "web"}: {Drift: c.mark}}}
		if got := m.calm(record); got != c.calm {
			t.Errorf("%s: calm is %t", name, got)
		}
	}
}
