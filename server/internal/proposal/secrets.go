package proposal

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// minSecret is the length below which a value would be found almost anywhere.
const minSecret = 4

// secrets is the values that were read from Secrets, in the forms in which a
// chart may put them into other objects. It can't follow one through a hash or
// any other change.
type secrets []string

func (s *secrets) add(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			s.add(inner)
		}
	case []any:
		for _, inner := range value {
			s.add(inner)
		}
	case float64:
		s.add(strconv.FormatFloat(value, 'f', -1, 64))
		s.add(strconv.FormatFloat(value, 'g', -1, 64))
	case string:
		if len(value) >= minSecret {
			*s = append(*s, base64.StdEncoding.EncodeToString([]byte(value)))
		}
		// Templates indent a value of several lines.
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= minSecret {
				*s = append(*s, line)
			}
		}
	}
}

// in reports whether a JSON value has any of the secrets.
func (s secrets) in(text string) bool {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return false
	}
	var leaves secrets
	leaves.add(value)
	return slices.ContainsFunc(s, func(secret string) bool {
		return strings.Contains(text, secret) || slices.ContainsFunc(leaves, func(leaf string) bool { return strings.Contains(leaf, secret) })
	})
}

// hide removes the secrets from all that a plan shows of a group.
func (s secrets) hide(group *flotillav1.PlanGroup) {
	if len(s) == 0 {
		return
	}
	for _, object := range group.GetObjects() {
		object.Detail = s.mask(object.GetDetail())
		for _, field := range object.GetFields() {
			if !s.in(field.GetBefore()) && !s.in(field.GetAfter()) {
				continue
			}
			field.Hidden = true
			for _, value := range []*string{field.Before, field.After} {
				if value != nil {
					*value = ""
				}
			}
		}
	}
	for i, warning := range group.GetWarnings() {
		group.Warnings[i] = s.mask(warning)
	}
	if fault := group.GetProblem(); fault != nil {
		fault.Message = s.mask(fault.GetMessage())
	}
}

func (s secrets) mask(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "(hidden)")
	}
	return text
}
