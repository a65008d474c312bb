package command

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/conceal"
	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

func compareRevisions(from, to view.Stored) (c view.Comparison, err error) {
	c.From, c.To = from.GetRevision(), to.GetRevision()
	namespace := c.To.GetRelease().GetNamespace()
	if c.Objects, err = objectdiff.Manifests(from.GetContent().GetManifest(), to.GetContent().GetManifest(), namespace); err != nil {
		return c, err
	}
	hooks := func(s view.Stored) string { return view.Join(view.HookDocuments(s.GetContent().GetHooks())) }
	if c.Hooks, err = objectdiff.Manifests(hooks(from), hooks(to), namespace); err != nil {
		return c, err
	}
	secrets, err := conceal.Of(from.GetContent(), to.GetContent())
	if err != nil {
		return c, err
	}
	secrets.Hide(slices.Concat(c.Objects, c.Hooks))
	before, err := values.Decode(from.GetContent().GetValues())
	if err != nil {
		return c, err
	}
	after, err := values.Decode(to.GetContent().GetValues())
	c.Values = compareValues("", before, after)
	return c, err
}

// compareValues names the values that differ, as --set would. Unlike in an
// object, null is a value here, as it removes a default; and a list is one
// value, as a path into it would tell what it holds.
func compareValues(prefix string, before, after map[string]any) (diffs []view.ValueDiff) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		path := prefix + strings.ReplaceAll(key, ".", `\.`)
		was, had := before[key]
		is, has := after[key]
		oldMap, wasMap := was.(map[string]any)
		newMap, isMap := is.(map[string]any)
		switch {
		case (wasMap || !had) && (isMap || !has) && len(oldMap)+len(newMap) > 0:
			diffs = append(diffs, compareValues(path+".", oldMap, newMap)...)
		case !had:
			diffs = append(diffs, view.ValueDiff{Key: path, Change: view.ValueAdded})
		case !has:
			diffs = append(diffs, view.ValueDiff{Key: path, Change: view.ValueRemoved})
		case !sameValue(was, is):
			diffs = append(diffs, view.ValueDiff{Key: path, Change: view.ValueChanged})
		}
	}
	return diffs
}

// sameValue compares as JSON, since 2 is an integer from --set and a float from a file.
func sameValue(a, b any) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
