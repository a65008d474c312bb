package present

import (
	"strings"
	"time"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// The marks of a diff's lines.
const (
	Added    = '+'
	Removed  = '-'
	Changed  = '~'
	Unmarked = ' '
)

// Line is a line of a diff, for a terminal, Markdown or a page.
type Line struct {
	Mark  byte
	Depth int
	Text  string
}

// DiffLines returns every object with every field.
func DiffLines(objects []*flotillav1.ObjectDiff, now time.Time) (lines []Line) {
	for _, o := range objects {
		lines = append(lines, ObjectLine(o))
		for _, field := range o.GetFields() {
			lines = append(lines, FieldLines(field, now)...)
		}
	}
	return lines
}

// ObjectLine names an object and what happens to it.
func ObjectLine(o *flotillav1.ObjectDiff) Line {
	line := Line{Mark: Changed, Text: manifest.IDOf(o.GetRef()).String()}
	var notes []string
	switch o.GetAction() {
	case flotillav1.Action_ACTION_UPDATED:
	case flotillav1.Action_ACTION_CREATED:
		line.Mark = Added
	case flotillav1.Action_ACTION_DELETED:
		line.Mark, notes = Removed, []string{"deleted"}
	case flotillav1.Action_ACTION_RECREATED:
		line.Mark, notes = Removed, []string{"deleted and created again"}
	default:
		notes = []string{Word(o.GetAction())}
	}
	if o.GetDetail() != "" {
		notes = append(notes, o.GetDetail())
	}
	if len(notes) > 0 {
		line.Text += " (" + strings.Join(notes, ": ") + ")"
	}
	return line
}
