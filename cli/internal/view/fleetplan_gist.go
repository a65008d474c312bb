package view

import (
	"fmt"
	"slices"
	"strings"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// longestGist is the most that a gist may take to name fields and their values.
const longestGist = 90

// gist says in a line what a group changes.
func gist(g *flotillav1.PlanGroup) string {
	objects := g.GetObjects()
	var text string
	switch {
	case len(objects) == 0 && g.GetVerb() != flotillav1.Verb_VERB_INSTALL:
		text = "a new revision, and no object changes"
	case len(objects) == 1 && g.GetVerb() != flotillav1.Verb_VERB_INSTALL:
		text = objectGist(objects[0])
	default:
		text = fmt.Sprintf("%s to %s", word(g.GetVerb()), chartVersion(g.GetToChart()))
		if g.GetFromChart() == nil || chartVersion(g.GetFromChart()) == chartVersion(g.GetToChart()) {
			text = word(g.GetVerb())
		}
		text = strings.TrimSuffix(text+": "+countActions(objects), ": ")
	}
	if len(g.GetHooks()) > 0 {
		text += "; " + quantity(len(g.GetHooks()), "hook")
	}
	return text
}

func objectGist(o *flotillav1.ObjectDiff) string {
	text := fmt.Sprintf("%c %s/%s", objectLine(o).mark, o.GetRef().GetKind(), o.GetRef().GetName())
	if o.GetAction() != flotillav1.Action_ACTION_UPDATED {
		return text + "  " + word(o.GetAction())
	}
	fields := strings.Join(each(o.GetFields(), fieldGist), ", ")
	if len(fields) > longestGist || strings.Contains(fields, "\n") {
		fields = quantity(len(o.GetFields()), "field")
	}
	return text + "  " + fields
}

func fieldGist(f *flotillav1.FieldDiff) string {
	name := f.GetPath()
	if dot := strings.LastIndexByte(name, '.'); !strings.HasSuffix(name, "]") {
		name = name[dot+1:]
	}
	before, after := valueText(f.Before, f.GetHidden()), valueText(f.After, f.GetHidden())
	switch tag := strings.LastIndexByte(before, ':') + 1; {
	case f.Before == nil:
		return name + " added"
	case f.After == nil:
		return name + " removed"
	case f.GetHidden():
		return name + " " + hiddenValue
	case name == "image" && strings.HasPrefix(after, before[:tag]):
		before, after = before[tag:], after[tag:]
	}
	return name + " " + before + " → " + after
}

// countActions is as in "3 to create, 1 to delete".
func countActions(objects []*flotillav1.ObjectDiff) string {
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
