package chart

import (
	"cmp"
	"math"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// assemble turns rendered files into a manifest and hooks, in Helm's order.
func (b *Bundle) assemble(files map[string]string, skim bool) (string, []*flotillav1.Hook, error) {
	results, err := b.sorter.sort(files, skim)
	if err != nil {
		return "", nil, problem.New(problem.Chart, "%s", abridge(err.Error()))
	}
	var hooks []*flotillav1.Hook
	for _, result := range results {
		for _, hook := range result.hooks {
			hooks = append(hooks, hookOf(hook))
		}
	}
	slices.SortStableFunc(hooks, func(a, b *flotillav1.Hook) int { return compareKinds(a.GetKind(), b.GetKind()) })

	results = slices.DeleteFunc(results, func(s sorted) bool { return s.document == nil })
	slices.SortStableFunc(results, func(a, b sorted) int { return compareKinds(a.document.kind, b.document.kind) })
	parts := make([]string, 0, 5*len(results))
	for _, s := range results {
		parts = append(parts, "---\n# Source: ", s.path, "\n", s.text[s.document.start:], "\n")
	}
	return strings.Join(parts, ""), hooks, nil
}

// compareKinds puts the kinds that Helm knows in its order, and then the others by name.
func compareKinds(a, b string) int {
	if a == b {
		return 0
	}
	rank := func(kind string) int {
		if i := slices.Index(releaseutil.InstallOrder, kind); i >= 0 {
			return i
		}
		return math.MaxInt
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

func hookOf(h *release.Hook) *flotillav1.Hook {
	return &flotillav1.Hook{
		Name:              h.Name,
		Kind:              h.Kind,
		Path:              h.Path,
		Manifest:          h.Manifest,
		Events:            plain(h.Events),
		Weight:            int32(min(max(h.Weight, math.MinInt32), math.MaxInt32)),
		DeletePolicies:    plain(h.DeletePolicies),
		OutputLogPolicies: plain(h.OutputLogPolicies),
	}
}

func plain[S ~string](names []S) []string {
	var out []string
	for _, name := range names {
		out = append(out, string(name))
	}
	return out
}
