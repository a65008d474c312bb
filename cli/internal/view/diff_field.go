package view

import (
	"encoding/json"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	hiddenValue = "(hidden)"
	// inlineWidth is the longest that two values may be together and share a line.
	inlineWidth = 110
)

// fieldLines shows a field's short values on one line, and others below it.
func (p *Printer) fieldLines(f *flotillav1.FieldDiff) []diffLine {
	head := diffLine{mark: markChanged, depth: 1, text: f.GetPath() + ":"}
	before, after := valueText(f.Before, f.GetHidden()), valueText(f.After, f.GetHidden())
	inline := before + " → " + after
	switch {
	case f.Before == nil:
		head.mark, inline = markAdded, after
	case f.After == nil:
		head.mark, inline = markRemoved, before
	case f.GetHidden():
		inline = hiddenValue
	}
	var below []diffLine
	switch {
	case !strings.Contains(inline, "\n") && (len(inline) <= inlineWidth || head.mark != markChanged):
		head.text += " " + inline
	case head.mark == markChanged:
		below = changedLines(before, after)
	default:
		for line := range strings.Lines(inline) {
			below = append(below, diffLine{head.mark, 2, strings.TrimSuffix(line, "\n")})
		}
	}
	if f.GetManager() != "" {
		head.text += "  (set by " + f.GetManager()
		if f.GetChanged() != nil {
			head.text += ", " + p.ago(p.time(f.GetChanged()))
		}
		head.text += ")"
	}
	return append([]diffLine{head}, below...)
}

// valueText turns JSON into what a manifest would have. A map or a list that
// is not empty ends with a line feed.
func valueText(encoded *string, hidden bool) string {
	switch {
	case encoded == nil:
		return ""
	case hidden:
		return hiddenValue
	}
	var text string
	isString := json.Unmarshal([]byte(*encoded), &text) == nil
	if isString && strings.Contains(text, "\n") && Clean(text) == text {
		return text
	}
	converted, err := yaml.JSONToYAML([]byte(escapeJSON(*encoded)))
	switch scalar := strings.TrimSuffix(string(converted), "\n"); {
	case err != nil, isString && strings.Contains(scalar, "\n"):
		return escapeJSON(*encoded)
	case isString || len(*encoded) <= len("[]") || !strings.ContainsAny((*encoded)[:1], "[{"):
		return scalar
	}
	return string(converted)
}

// changedLines returns the lines in which two texts differ, with a few around them.
func changedLines(before, after string) (lines []diffLine) {
	if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") {
		before, after = before+"\n", after+"\n"
	}
	_, hunks, _ := strings.Cut(udiff.Unified("a", "b", before, after), "\n@@")
	_, hunks, _ = strings.Cut(hunks, "\n")
	for line := range strings.Lines(hunks) {
		switch line = strings.TrimSuffix(line, "\n"); line[0] {
		case markAdded, markRemoved, markNone:
			lines = append(lines, diffLine{line[0], 2, line[1:]})
		case '@':
			lines = append(lines, diffLine{markNone, 2, "…"})
		default:
			lines = append(lines, diffLine{markNone, 2, "(no line feed at the end)"})
		}
	}
	return lines
}
