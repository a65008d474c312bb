package present

import (
	"fmt"
	"slices"
	"strings"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// longestGist is the most that a gist may take to name fields and their values.
const longestGist = 90

// Gist says in a line what a group changes.
func Gist(g *flotillav1.PlanGroup) string {
	objects := g.GetObjects()
	var text string
	switch {
	case len(objects) == 0 && g.GetVerb() != flotillav1.Verb_VERB_INSTALL:
		text = "a new revision, and no object changes"
	case len(objects) == 1 && g.GetVerb() != flotillav1.Verb_VERB_INSTALL:
		text = objectGist(objects[0])
	default:
		text = fmt.Sprintf("%s to %s", Word(g.GetVerb()), ChartVersion(g.GetToChart()))
		if g.GetFromChart() == nil || ChartVersion(g.GetFromChart()) == ChartVersion(g.GetToChart()) {
			text = Word(g.GetVerb())
		}
		text = strings.TrimSuffix(text+": "+CountActions(objects), ": ")
	}
	if len(g.GetHooks()) > 0 {
		text += "; " + Quantity(len(g.GetHooks()), "hook")
	}
	return text
}

func objectGist(o *flotillav1.ObjectDiff) string {
	text := fmt.Sprintf("%c %s/%s", ObjectLine(o).Mark, o.GetRef().GetKind(), o.GetRef().GetName())
	if o.GetAction() != flotillav1.Action_ACTION_UPDATED {
		return text + "  " + Word(o.GetAction())
	}
	var gists []string
	for _, f := range o.GetFields() {
		gists = append(gists, fieldGist(f))
	}
	fields := strings.Join(gists, ", ")
	if len(fields) > longestGist || strings.Contains(fields, "\n") {
		fields = Quantity(len(o.GetFields()), "field")
	}
	return text + "  " + fields
}

func fieldGist(f *flotillav1.FieldDiff) string {
	name := f.GetPath()
	if dot := strings.LastIndexByte(name, '.'); !strings.HasSuffix(name, "]") {
		name = name[dot+1:]
	}
	before, after := ValueText(f.Before, f.GetHidden()), ValueText(f.After, f.GetHidden())
	switch tag := strings.LastIndexByte(before, ':') + 1; {
	case f.Before == nil:
		return name + " added"
	case f.After == nil:
		return name + " removed"
	case f.GetHidden():
		return name + " " + Hidden
	case name == "image" && strings.HasPrefix(after, before[:tag]):
		before, after = before[tag:], after[tag:]
	}
	return name + " " + before + " → " + after
}

// CountActions is as in "3 to create, 1 to delete".
func CountActions(objects []*flotillav1.ObjectDiff) string {
	var parts []string
	for _, kind := range []struct {
		action flotillav1.Action
		words  string
	}{
		{flotillav1.Action_ACTION_CREATED, "to create"},
		{flotillav1.Action_ACTION_UPDATED, "to update"},
		{flotillav1.Action_ACTION_RESTARTED, "to restart"},
		{flotillav1.Action_ACTION_RECREATED, "to recreate"},
		{flotillav1.Action_ACTION_DELETED, "to delete"},
		{flotillav1.Action_ACTION_KEPT, "to leave behind"},
		{flotillav1.Action_ACTION_FAILED, "unreadable"},
	} {
		others := func(o *flotillav1.ObjectDiff) bool { return o.GetAction() != kind.action }
		if n := len(slices.DeleteFunc(slices.Clone(objects), others)); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, kind.words))
		}
	}
	return strings.Join(parts, ", ")
}
