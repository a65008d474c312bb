package view

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

type objectDiff struct {
	objectRef
	Action string      `json:"action"`
	Detail string      `json:"detail,omitempty"`
	Fields []fieldDiff `json:"fields"`
}

// fieldDiff lacks Before or After where the field is absent.
type fieldDiff struct {
	Path    string          `json:"path"`
	Before  json.RawMessage `json:"before,omitempty"`
	After   json.RawMessage `json:"after,omitempty"`
	Hidden  bool            `json:"hidden,omitempty"`
	Manager string          `json:"manager,omitempty"`
	Changed time.Time       `json:"changed,omitzero"`
}

// objectDiff returns a diff as JSON and YAML show it.
func (p *Printer) objectDiff(o *flotillav1.ObjectDiff) objectDiff {
	return objectDiff{refOf(o.GetRef()), word(o.GetAction()), o.GetDetail(), each(o.GetFields(), func(f *flotillav1.FieldDiff) fieldDiff {
		value := func(text *string) json.RawMessage {
			switch {
			case text == nil:
				return nil
			case f.GetHidden() || !json.Valid([]byte(*text)):
				return json.RawMessage(`"` + hiddenValue + `"`)
			}
			return json.RawMessage(*text)
		}
		return fieldDiff{f.GetPath(), value(f.Before), value(f.After), f.GetHidden(), f.GetManager(), p.time(f.GetChanged())}
	})}
}

// The marks of a diff's lines.
const (
	markAdded   = '+'
	markRemoved = '-'
	markChanged = '~'
	markNone    = ' '
)

// diffLine is a line of a diff, for a terminal or for Markdown.
type diffLine struct {
	mark  byte
	depth int
	text  string
}

// diffLines returns every object with every field.
func (p *Printer) diffLines(objects []*flotillav1.ObjectDiff) (lines []diffLine) {
	for _, o := range objects {
		lines = append(lines, objectLine(o))
		for _, field := range o.GetFields() {
			lines = append(lines, p.fieldLines(field)...)
		}
	}
	return lines
}

func objectLine(o *flotillav1.ObjectDiff) diffLine {
	line := diffLine{mark: markChanged, text: manifest.IDOf(o.GetRef()).String()}
	var notes []string
	switch o.GetAction() {
	case flotillav1.Action_ACTION_UPDATED:
	case flotillav1.Action_ACTION_CREATED:
		line.mark = markAdded
	case flotillav1.Action_ACTION_DELETED:
		line.mark, notes = markRemoved, []string{"deleted"}
	case flotillav1.Action_ACTION_RECREATED:
		line.mark, notes = markRemoved, []string{"deleted and created again"}
	default:
		notes = []string{word(o.GetAction())}
	}
	if o.GetDetail() != "" {
		notes = append(notes, o.GetDetail())
	}
	if len(notes) > 0 {
		line.text += " (" + strings.Join(notes, ": ") + ")"
	}
	return line
}

const (
	// shortDiff is the most lines that foldedLines leaves as they are.
	shortDiff = 40
	// widespread is how many objects must share a label's change, or a remark, for it to be shown once.
	widespread = 3
)

// foldedLines is diffLines without what would bury the changes of a long diff:
// the content of new objects, and a label that changes alike on many. It
// reports whether anything is left out.
func (p *Printer) foldedLines(objects []*flotillav1.ObjectDiff) (lines []diffLine, folded bool) {
	if lines = p.diffLines(objects); len(lines) <= shortDiff {
		return lines, false
	}
	lines = nil
	key := func(f *flotillav1.FieldDiff) [3]string { return [3]string{f.GetPath(), f.GetBefore(), f.GetAfter()} }
	shared := map[[3]string]int{}
	var labels []*flotillav1.FieldDiff
	details := map[string]int{}
	for _, o := range objects {
		if o.GetAction() == flotillav1.Action_ACTION_CREATED {
			details[o.GetDetail()]++
		}
		for _, f := range o.GetFields() {
			if strings.HasPrefix(f.GetPath(), "metadata.labels") && f.GetManager() == "" {
				if shared[key(f)]++; shared[key(f)] == widespread {
					labels = append(labels, f)
				}
			}
		}
	}
	relabelled := 0
	for _, o := range objects {
		own := slices.DeleteFunc(slices.Clone(o.GetFields()), func(f *flotillav1.FieldDiff) bool {
			return o.GetAction() == flotillav1.Action_ACTION_CREATED || shared[key(f)] >= widespread
		})
		folded = folded || len(own) < len(o.GetFields())
		if len(own) == 0 && len(o.GetFields()) > 0 && o.GetAction() == flotillav1.Action_ACTION_UPDATED && o.GetDetail() == "" {
			relabelled++
			continue
		}
		shown := &flotillav1.ObjectDiff{Ref: o.GetRef(), Action: o.GetAction(), Detail: o.GetDetail(), Fields: own}
		if o.GetAction() == flotillav1.Action_ACTION_CREATED && details[o.GetDetail()] >= widespread {
			shown.Detail = ""
		}
		lines = append(lines, p.diffLines([]*flotillav1.ObjectDiff{shown})...)
	}
	for _, detail := range slices.Sorted(maps.Keys(details)) {
		if detail != "" && details[detail] >= widespread {
			lines = append(lines, diffLine{mark: markNone, text: fmt.Sprintf("%d of the new objects: %s", details[detail], detail)})
		}
	}
	if len(labels) > 0 {
		lines = append(lines, diffLine{mark: markChanged, text: fmt.Sprintf("Labels of many objects (the only change to %d)", relabelled)})
	}
	for _, f := range labels {
		field := p.fieldLines(f)
		field[0].text += fmt.Sprintf("  (%d objects)", shared[key(f)])
		lines = append(lines, field...)
	}
	return lines, folded
}

// diffText adds a diff to a page, in colour if the printer has it.
func (p *Printer) diffText(w *page, indent string, lines []diffLine) {
	for _, line := range lines {
		s := map[byte]style{markAdded: green, markRemoved: red, markChanged: yellow}[line.mark]
		if line.depth > 0 && line.mark == markChanged {
			s = plain
		}
		text := strings.TrimRight(string(line.mark)+" "+oneLine(line.text), " ")
		w.WriteString(indent + strings.Repeat("    ", line.depth) + s.paint(text, p.Color) + "\n")
	}
}

// diffMarkdown adds a diff to a page as a block of code, which forges colour
// by the first character of each line.
func (w *page) diffMarkdown(lines []diffLine) {
	w.codeBlock("diff", strings.Join(each(lines, func(line diffLine) string {
		if line.mark == markChanged {
			line.mark = '!'
		}
		return string(line.mark) + " " + strings.Repeat("    ", line.depth) + oneLine(line.text)
	}), "\n"))
}
