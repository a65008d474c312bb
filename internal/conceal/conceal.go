// Package conceal keeps values that were read from Secrets out of diffs and
// messages, wherever a chart has put them.
package conceal

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// minSecret is the length below which a value would be found almost anywhere.
const minSecret = 4

// itemKey finds the values by which a path names the items of lists, as in
// rules[host=shop.example.com].
var itemKey = regexp.MustCompile(`=(?:"(?:[^"\\]|\\.)*"|[^\]]*)`)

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
				s.addLine(line)
			}
		}
	}
}

// addLine also takes the line as messages quote it: Kubernetes does so as Go or
// as JSON. Every form is valid UTF-8, as a message is and the store demands.
func (s *Secrets) addLine(line string) {
	asJSON, _ := json.Marshal(line) // Any string encodes.
	forms := []string{string([]rune(line))}
	for _, quoted := range []string{strconv.Quote(line), string(asJSON)} {
		forms = append(forms, quoted[1:len(quoted)-1])
	}
	*s = append(*s, slices.Compact(forms)...)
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
			field.Path = itemKey.ReplaceAllStringFunc(field.GetPath(), s.Mask)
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

// Mask returns a message without the secrets. All are found before any is
// replaced, as one may be part of another: a user's name of a password, say.
func (s Secrets) Mask(text string) string {
	if len(s) == 0 {
		return text
	}
	covered := make([]bool, len(text))
	for _, secret := range s {
		for from := 0; ; from++ {
			skipped := strings.Index(text[from:], secret)
			if skipped < 0 {
				break
			}
			from += skipped
			for i := range len(secret) {
				covered[from+i] = true
			}
		}
	}
	var masked strings.Builder
	for i, hidden := range covered {
		if !hidden {
			masked.WriteByte(text[i])
		} else if i == 0 || !covered[i-1] {
			masked.WriteString("(hidden)")
		}
	}
	return masked.String()
}
