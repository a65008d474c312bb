// Package conceal keeps values that were read from Secrets out of diffs and
// messages, wherever a chart has put them.
package conceal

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

// Secrets is the values that were read from Secrets, in the forms in which a
// chart may put them into other objects. It can't follow one through a hash or
// any other change.
type Secrets []string

// Add takes in a value, and all that is inside it.
func (s *Secrets) Add(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			s.Add(inner)
		}
	case []any:
		for _, inner := range value {
			s.Add(inner)
		}
	case int64:
		s.Add(float64(value))
		s.Add(strconv.FormatInt(value, 10))
	case float64:
		s.Add(strconv.FormatFloat(value, 'f', -1, 64))
		s.Add(strconv.FormatFloat(value, 'g', -1, 64))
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
func (s Secrets) in(text string) bool {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return false
	}
	var leaves Secrets
	leaves.Add(value)
	return slices.ContainsFunc(s, func(secret string) bool {
		return strings.Contains(text, secret) || slices.ContainsFunc(leaves, func(leaf string) bool { return strings.Contains(leaf, secret) })
	})
}

// Hide blanks the fields that hold any of the secrets.
func (s Secrets) Hide(objects []*flotillav1.ObjectDiff) {
	if len(s) == 0 {
		return
	}
	for _, object := range objects {
		object.Detail = s.Mask(object.GetDetail())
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
}

// Mask returns a message without the secrets.
func (s Secrets) Mask(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "(hidden)")
	}
	return text
}
