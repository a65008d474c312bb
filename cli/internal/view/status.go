package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// objectHealth is an object that is not ready.
type objectHealth struct {
	objectRef
	Health  string `json:"health"`
	Message string `json:"message,omitempty"`
}

// Status prints what "helm status" does, and how old that is. A table needs no content.
func (p *Printer) Status(status *flotillav1.GetReleaseStatusResponse, content *flotillav1.RevisionContent) error {
	r, err := p.release(status.GetRevision(), content)
	if err != nil {
		return err
	}
	r.Chart, r.condition = nil, p.condition(status.GetRevision())
	r.Observed = p.time(status.GetObserved())
	r.UnobservedBecause = status.GetUnobservedBecause()
	r.Operations = each(status.GetOperations(), p.operation)
	r.Info.Resources = map[string][]runtime.Object{}
	var unready []string
	for _, o := range status.GetObjects() {
		if len(o.GetJson()) > 0 {
			r.Info.Resources[groupOf(o)] = append(r.Info.Resources[groupOf(o)], &runtime.Unknown{Raw: o.GetJson()})
		}
		if !isReady(o) {
			r.Unready = append(r.Unready, objectHealth{refOf(o.GetRef()), present.Word(o.GetHealth()), o.GetMessage()})
			unready = append(unready, "  "+awaited(o))
		}
	}
	return p.print(r, func(w *page) {
		p.heading(w, status.GetRevision(), false)
		if r.UnobservedBecause == "" {
			w.line("OBSERVED: %s", p.moment(r.Observed))
		} else {
			w.line("OBSERVED: %s; live objects are not shown: %s", p.moment(r.Observed), r.UnobservedBecause)
		}
		p.conditionLines(w, r.condition)
		for _, o := range status.GetOperations() {
			w.line("OPERATION: %s, %s, %s", o.GetId(), present.Word(o.GetVerb()), stateOf(o))
		}
		w.resources(status.GetObjects())
		if len(unready) > 0 {
			w.line("NOT READY:\n%s\n", strings.Join(unready, "\n"))
		}
		p.tests(w, status.GetRevision())
		w.notes(status.GetNotes())
	})
}

// StatusLine gives a status in a few words.
func StatusLine(status *flotillav1.GetReleaseStatusResponse) string {
	r := status.GetRevision()
	line := fmt.Sprintf("revision %d of %s, %s", r.GetNumber(), chartName(r), helmrecord.StatusName(r.GetStatus()))
	if why := status.GetUnobservedBecause(); why != "" {
		return line + "; " + firstLine(why)
	}
	if unready := slices.DeleteFunc(slices.Clone(status.GetObjects()), isReady); len(unready) > 0 {
		line += fmt.Sprintf("; %d not ready", len(unready))
	}
	return line
}

// isReady is also true of an object that is shown only as related to the release's.
func isReady(o *flotillav1.ObjectStatus) bool {
	return o.GetHealth() <= flotillav1.Health_HEALTH_READY || o.GetRelated()
}

// groupOf returns Helm's name for an object's group, such as "v1/Pod(related)".
func groupOf(o *flotillav1.ObjectStatus) string {
	group := o.GetVersion() + "/" + o.GetRef().GetKind()
	if o.GetRelated() {
		group += "(related)"
	}
	return group
}

// resources adds a table for each kind. Objects that could not be read have no row.
func (w *page) resources(objects []*flotillav1.ObjectStatus) {
	// Kinds of one name in two API groups have different columns.
	tables := map[string][][]string{}
	for _, o := range objects {
		if len(o.GetCells()) == 0 {
			continue
		}
		key := groupOf(o) + "\x00" + o.GetRef().GetGroup()
		if tables[key] == nil {
			tables[key] = [][]string{each(o.GetColumns(), strings.ToUpper)}
		}
		tables[key] = append(tables[key], slices.Clone(o.GetCells()))
	}
	if len(tables) == 0 {
		return
	}
	w.line("RESOURCES:")
	for _, key := range slices.Sorted(maps.Keys(tables)) {
		group, _, _ := strings.Cut(key, "\x00")
		w.line("==> %s", group)
		kubectlTable(w, tables[key])
		w.line("")
	}
	w.line("")
}
