package chart

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// piece is part of a rendered file, from one document separator to the next.
type piece struct {
	path, text string
	// before is the file up to the piece.
	before string
}

// sorted is what Helm makes of a piece.
type sorted struct {
	hooks     []*release.Hook
	documents []releaseutil.Manifest
}

// assemble turns rendered files into a manifest and hooks, in Helm's order.
// Parsing is most of the work, so Helm's sorter is given one piece at a time, on
// every core.
func assemble(files map[string]string) (string, []*flotillav1.Hook, error) {
	results, err := inParallel(cut(files), func(p piece) (s sorted, err error) {
		s.hooks, s.documents, err = releaseutil.SortManifests(map[string]string{p.path: p.text}, nil, nil)
		if err != nil && p.before != "" {
			err = fmt.Errorf("%w (in the document after line %d of the template's output)", err, strings.Count(p.before, "\n")+1)
		}
		return s, err
	})
	if err != nil {
		return "", nil, problem.New(problem.Chart, "%s", abridge(err.Error()))
	}
	var hooks []*flotillav1.Hook
	var documents []releaseutil.Manifest
	for _, result := range results {
		documents = append(documents, result.documents...)
		for _, hook := range result.hooks {
			hooks = append(hooks, hookOf(hook))
		}
	}
	slices.SortStableFunc(hooks, func(a, b *flotillav1.Hook) int { return compareKinds(a.GetKind(), b.GetKind()) })
	slices.SortStableFunc(documents, func(a, b releaseutil.Manifest) int { return compareKinds(a.Head.Kind, b.Head.Kind) })

	parts := make([]string, 0, 5*len(documents))
	for _, document := range documents {
		parts = append(parts, "---\n# Source: ", document.Name, "\n", document.Content, "\n")
	}
	return strings.Join(parts, ""), hooks, nil
}

// cut leaves each separator at the start of its piece, so that what counts as a
// document is still for Helm to say.
func cut(files map[string]string) []piece {
	var pieces []piece
	for _, path := range slices.Sorted(maps.Keys(files)) {
		for text := files[path]; text != ""; {
			end := strings.Index(text, "\n---") + 1
			if end == 0 {
				end = len(text)
			}
			pieces = append(pieces, piece{path, text[:end], files[path][:len(files[path])-len(text)]})
			text = text[end:]
		}
	}
	return pieces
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
