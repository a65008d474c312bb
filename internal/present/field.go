package present

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	// Hidden stands for Secret data.
	Hidden = "(hidden)"
	// inlineWidth is the longest that two values may be together and share a line.
	inlineWidth = 110
)

// FieldLines shows a field's short values on one line, and others below it.
func FieldLines(f *flotillav1.FieldDiff, now time.Time) []Line {
	head := Line{Mark: Changed, Depth: 1, Text: f.GetPath() + ":"}
	before, after := ValueText(f.Before, f.GetHidden()), ValueText(f.After, f.GetHidden())
	inline := before + " → " + after
	switch {
	case f.Before == nil:
		head.Mark, inline = Added, after
	case f.After == nil:
		head.Mark, inline = Removed, before
	case f.GetHidden():
		inline = Hidden
	}
	var below []Line
	switch {
	case !strings.Contains(inline, "\n") && (len(inline) <= inlineWidth || head.Mark != Changed):
		head.Text += " " + inline
	case head.Mark == Changed:
		below = changedLines(before, after)
	default:
		for line := range strings.Lines(inline) {
			below = append(below, Line{head.Mark, 2, strings.TrimSuffix(line, "\n")})
		}
	}
	if f.GetManager() != "" {
		head.Text += "  (set by " + f.GetManager()
		if f.GetChanged() != nil {
			head.Text += ", " + Ago(f.GetChanged().AsTime(), now)
		}
		head.Text += ")"
	}
	return append([]Line{head}, below...)
}

// ValueText turns JSON into what a manifest would have. A map or a list that
// is not empty ends with a line feed.
func ValueText(encoded *string, hidden bool) string {
	switch {
	case encoded == nil:
		return ""
	case hidden:
		return Hidden
	}
	var text string
	isString := json.Unmarshal([]byte(*encoded), &text) == nil
	if isString && strings.Contains(text, "\n") && Clean(text) == text {
		return text
	}
	converted, err := yaml.JSONToYAML([]byte(EscapeJSON(*encoded)))
	switch scalar := strings.TrimSuffix(string(converted), "\n"); {
	case err != nil, isString && strings.Contains(scalar, "\n"):
		return EscapeJSON(*encoded)
	case isString || len(*encoded) <= len("[]") || !strings.ContainsAny((*encoded)[:1], "[{"):
		return scalar
	}
	return string(converted)
}

// changedLines returns the lines in which two texts differ, with a few around them.
func changedLines(before, after string) (lines []Line) {
	if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") {
		before, after = before+"\n", after+"\n"
	}
	_, hunks, _ := strings.Cut(udiff.Unified("a", "b", before, after), "\n@@")
	_, hunks, _ = strings.Cut(hunks, "\n")
	for line := range strings.Lines(hunks) {
		switch line = strings.TrimSuffix(line, "\n"); line[0] {
		case Added, Removed, Unmarked:
			lines = append(lines, Line{line[0], 2, line[1:]})
		case '@':
			lines = append(lines, Line{Unmarked, 2, "…"})
		default:
			lines = append(lines, Line{Unmarked, 2, "(no line feed at the end)"})
		}
	}
	return lines
}
