package conceal

import (
	"slices"
	"strings"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// Pointers returns the places of the values, as RevisionContent.secret_values has them.
func Pointers(read map[string]any) (pointers []string) {
	walk("", read, func(pointer string, _ any) { pointers = append(pointers, pointer) })
	return pointers
}

// Of returns the secrets among the values of revisions.
func Of(contents ...*flotillav1.RevisionContent) (Secrets, error) {
	var s Secrets
	for _, content := range contents {
		if len(content.GetSecretValues()) == 0 {
			continue
		}
		all, err := values.Decode(content.GetValues())
		if err != nil {
			return nil, err
		}
		walk("", all, func(pointer string, value any) {
			if slices.Contains(content.GetSecretValues(), pointer) {
				s.Add(value)
			}
		})
	}
	return s, nil
}

// walk takes a list for one value, as the merging of values does.
func walk(prefix string, tree map[string]any, visit func(pointer string, value any)) {
	for key, value := range tree {
		pointer := prefix + "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
		if inner, ok := value.(map[string]any); ok {
			walk(pointer, inner, visit)
		} else {
			visit(pointer, value)
		}
	}
}
