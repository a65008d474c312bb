package present

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/conceal"
	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// Comparison is how two revisions differ.
type Comparison struct {
	From, To       *flotillav1.Revision
	Values         []ValueDiff
	Objects, Hooks []*flotillav1.ObjectDiff
}

// ValueDiff names a value that differs. What it holds may be a secret.
type ValueDiff struct {
	Key    string `json:"key"`
	Change string `json:"change"`
}

// The changes of a value.
const (
	ValueAdded   = "added"
	ValueRemoved = "removed"
	ValueChanged = "changed"
)

// Differs reports whether there is any difference.
func (c Comparison) Differs() bool {
	return len(c.ChartLines())+len(c.Values)+len(c.Objects)+len(c.Hooks) > 0
}

// ChartLines has what differs of the charts' names and versions.
func (c Comparison) ChartLines() (lines []Line) {
	add := func(name, from, to string) {
		if from != to {
			lines = append(lines, Line{Mark: Changed, Text: fmt.Sprintf("%s: %s → %s", name, cmp.Or(from, "-"), cmp.Or(to, "-"))})
		}
	}
	from, to := c.From.GetChart(), c.To.GetChart()
	add("name", from.GetName(), to.GetName())
	add("version", from.GetVersion(), to.GetVersion())
	add("appVersion", from.GetAppVersion(), to.GetAppVersion())
	return lines
}

// ValueLines names the values that differ.
func (c Comparison) ValueLines() (lines []Line) {
	marks := map[string]byte{ValueAdded: Added, ValueRemoved: Removed, ValueChanged: Changed}
	for _, v := range c.Values {
		lines = append(lines, Line{Mark: marks[v.Change], Text: v.Key})
	}
	return lines
}

// Compare returns how two stored revisions differ, without Secret data.
func Compare(from, to *flotillav1.GetReleaseContentResponse) (c Comparison, err error) {
	c.From, c.To = from.GetRevision(), to.GetRevision()
	namespace := c.To.GetRelease().GetNamespace()
	if c.Objects, err = objectdiff.Manifests(from.GetContent().GetManifest(), to.GetContent().GetManifest(), namespace); err != nil {
		return c, err
	}
	hooks := func(s *flotillav1.GetReleaseContentResponse) string {
		var text strings.Builder
		for _, hook := range s.GetContent().GetHooks() {
			text.WriteString("---\n# Source: " + hook.GetPath() + "\n" + hook.GetManifest() + "\n")
		}
		return text.String()
	}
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
func compareValues(prefix string, before, after map[string]any) (diffs []ValueDiff) {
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
			diffs = append(diffs, ValueDiff{Key: path, Change: ValueAdded})
		case !has:
			diffs = append(diffs, ValueDiff{Key: path, Change: ValueRemoved})
		case !sameValue(was, is):
			diffs = append(diffs, ValueDiff{Key: path, Change: ValueChanged})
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
