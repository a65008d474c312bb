package view

import (
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// contrastLines shows a group's objects by how they differ from those of an
// earlier group, so that a reviewer need not compare two long diffs.
func (p *Printer) contrastLines(objects, earlier []*flotillav1.ObjectDiff) (lines []present.Line) {
	theirs := map[manifest.ID]*flotillav1.ObjectDiff{}
	for _, o := range earlier {
		theirs[manifest.IDOf(o.GetRef())] = o
	}
	var own []*flotillav1.ObjectDiff
	same := 0
	for _, o := range objects {
		id := manifest.IDOf(o.GetRef())
		other := theirs[id]
		delete(theirs, id)
		switch created := flotillav1.Action_ACTION_CREATED; {
		// What is lost is never left to a count.
		case proto.Equal(o, other) && present.ObjectLine(o).Mark != present.Removed:
			same++
		case o.GetAction() == created && other.GetAction() == created:
			lines = append(lines, present.Line{Mark: present.Added, Text: id.String() + " (compared with that of the first diff)"})
			for _, field := range objectdiff.Fields(newObject(other), newObject(o)) {
				lines = append(lines, present.FieldLines(field, p.Now())...)
			}
		default:
			own = append(own, o)
		}
	}
	if same == 0 && len(lines) == 0 {
		return nil
	}
	folded, _ := p.foldedLines(own)
	lines = append(folded, lines...)
	if same > 0 {
		lines = append(lines, present.Line{Mark: present.Unmarked, Text: "As in the first diff: " + present.Quantity(same, "object")})
	}
	var absent []string
	for id := range theirs {
		absent = append(absent, id.String())
	}
	if slices.Sort(absent); len(absent) > 0 {
		lines = append(lines, present.Line{Mark: present.Unmarked, Text: "Only in the first diff: " + Abridge(absent, shownNames)})
	}
	return lines
}

// newObject puts a created object together from its top-level fields.
func newObject(o *flotillav1.ObjectDiff) map[string]any {
	object := map[string]any{}
	for _, f := range o.GetFields() {
		var value any
		if f.GetHidden() || json.Unmarshal([]byte(f.GetAfter()), &value) != nil {
			value = present.Hidden
		}
		object[f.GetPath()] = value
	}
	return object
}
