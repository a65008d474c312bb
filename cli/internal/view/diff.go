package view

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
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
	return objectDiff{refOf(o.GetRef()), present.Word(o.GetAction()), o.GetDetail(), each(o.GetFields(), func(f *flotillav1.FieldDiff) fieldDiff {
		value := func(text *string) json.RawMessage {
			switch {
			case text == nil:
				return nil
			case f.GetHidden() || !json.Valid([]byte(*text)):
				return json.RawMessage(`"` + present.Hidden + `"`)
			}
			return json.RawMessage(*text)
		}
		return fieldDiff{f.GetPath(), value(f.Before), value(f.After), f.GetHidden(), f.GetManager(), p.time(f.GetChanged())}
	})}
}

const (
	// shortDiff is the most lines that foldedLines leaves as they are.
	shortDiff = 40
	// widespread is how many objects must share a label's change, or a remark, for it to be shown once.
	widespread = 3
)

// foldedLines is present.DiffLines without what would bury the changes of a long diff:
// the content of new objects, and a label that changes alike on many. It
// reports whether anything is left out.
func (p *Printer) foldedLines(objects []*flotillav1.ObjectDiff) (lines []present.Line, folded bool) {
	if lines = present.DiffLines(objects, p.Now()); len(lines) <= shortDiff {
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
		lines = append(lines, present.DiffLines([]*flotillav1.ObjectDiff{shown}, p.Now())...)
	}
	for _, detail := range slices.Sorted(maps.Keys(details)) {
		if detail != "" && details[detail] >= widespread {
			lines = append(lines, present.Line{Mark: present.Unmarked, Text: fmt.Sprintf("%d of the new objects: %s", details[detail], detail)})
		}
	}
	if len(labels) > 0 {
		lines = append(lines, present.Line{Mark: present.Changed, Text: fmt.Sprintf("Labels of many objects (the only change to %d)", relabelled)})
	}
	for _, f := range labels {
		field := present.FieldLines(f, p.Now())
		field[0].Text += fmt.Sprintf("  (%d objects)", shared[key(f)])
		lines = append(lines, field...)
	}
	return lines, folded
}

// diffText adds a diff to a page, in colour if the printer has it.
func (p *Printer) diffText(w *page, indent string, lines []present.Line) {
	for _, line := range lines {
		s := map[byte]style{present.Added: green, present.Removed: red, present.Changed: yellow}[line.Mark]
		if line.Depth > 0 && line.Mark == present.Changed {
			s = plain
		}
		text := strings.TrimRight(string(line.Mark)+" "+oneLine(line.Text), " ")
		w.WriteString(indent + strings.Repeat("    ", line.Depth) + s.paint(text, p.Color) + "\n")
	}
}

// diffMarkdown adds a diff to a page as a block of code, which forges colour
// by the first character of each line.
func (w *page) diffMarkdown(lines []present.Line) {
	w.codeBlock("diff", strings.Join(each(lines, func(line present.Line) string {
		if line.Mark == present.Changed {
			line.Mark = '!'
		}
		return string(line.Mark) + " " + strings.Repeat("    ", line.Depth) + oneLine(line.Text)
	}), "\n"))
}
