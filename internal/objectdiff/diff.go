// Package objectdiff compares Kubernetes objects field by field. Objects are
// decoded JSON, in which null is the same as absent. No Secret data is in what
// it returns as a diff. It does no I/O, and changes none of its arguments.
package objectdiff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/flotilla-sh/flotilla/internal/digest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	longestValue = 16 << 10
	// lastApplied is where kubectl keeps a copy of the whole object.
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
)

// Fields returns the fields in which two objects differ, sorted by path. Given
// nil for before, it returns the top-level fields of after.
func Fields(before, after map[string]any) []*flotillav1.FieldDiff {
	d := &differ{secret: IsSecret(before) || IsSecret(after)}
	if before != nil {
		d.walk(nil, before, after)
	} else {
		for key, value := range after {
			d.add(Path{{name: key}}, nil, value)
		}
	}
	slices.SortFunc(d.fields, func(a, b *flotillav1.FieldDiff) int { return cmp.Compare(a.GetPath(), b.GetPath()) })
	return d.fields
}

// IsSecret reports whether an object's data is hidden.
func IsSecret(object map[string]any) bool {
	return object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

type differ struct {
	secret bool
	fields []*flotillav1.FieldDiff
}

// walk descends to the leaves of maps, even of one that only one side has, but
// gives a list's new or removed item as a whole.
func (d *differ) walk(path Path, before, after any) {
	if reflect.DeepEqual(before, after) {
		return
	}
	if a, b, ok := both[map[string]any](before, after); ok && len(a)+len(b) > 0 {
		for key := range a {
			d.walk(path.with(Segment{name: key}), a[key], b[key])
		}
		for key := range b {
			if _, shared := a[key]; !shared {
				d.walk(path.with(Segment{name: key}), nil, b[key])
			}
		}
		return
	}
	a, b, _ := both[[]any](before, after)
	pairs := pairUp(a, b)
	if len(pairs) == 0 || reordered(pairs) || d.hides(path) {
		d.add(path, before, after)
		return
	}
	for _, p := range pairs {
		if p.a < 0 || p.b < 0 {
			d.add(path.with(p.segment), itemAt(a, p.a), itemAt(b, p.b))
		} else {
			d.walk(path.with(p.segment), a[p.a], b[p.b])
		}
	}
}

// both returns two values as a T, if each is one or is absent.
func both[T any](x, y any) (a, b T, ok bool) {
	a, okA := x.(T)
	b, okB := y.(T)
	if (okA || x == nil) && (okB || y == nil) {
		return a, b, true
	}
	var none T
	return none, none, false
}

func (d *differ) hides(path Path) bool {
	return d.secret && len(path) > 0 &&
		(path[0].name == "data" || path[0].name == "stringData" || slices.Contains(path, Segment{name: lastApplied}))
}

func (d *differ) add(path Path, before, after any) {
	field := &flotillav1.FieldDiff{Path: path.String(), Hidden: d.hides(path)}
	a, b := encode(before), encode(after)
	// A number may be an integer on one side and a float on the other.
	if bytes.Equal(a, b) {
		return
	}
	show := func(value any, text []byte) *string {
		switch {
		case value == nil:
			return nil
		case field.GetHidden():
			return new("")
		case d.secret:
			text = encode(withoutCopy(value))
		}
		if len(text) > longestValue {
			text = encode(fmt.Sprintf("(%d bytes, %s)", len(text), digest.Of(text)))
		}
		return new(string(text))
	}
	field.Before, field.After = show(before, a), show(after, b)
	d.fields = append(d.fields, field)
}

func withoutCopy(value any) any {
	fields, ok := value.(map[string]any)
	if !ok {
		return value
	}
	fields = maps.Clone(fields)
	delete(fields, lastApplied)
	for key, inner := range fields {
		fields[key] = withoutCopy(inner)
	}
	return fields
}

func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	// What was decoded from JSON can be encoded.
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}
