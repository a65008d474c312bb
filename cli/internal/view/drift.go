package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// widestValue is the most columns that a value takes in a table of drift.
const widestValue = 40

type driftReport struct {
	releaseRef
	Revision         int32           `json:"revision"`
	Mode             string          `json:"mode"`
	Drift            *driftSummary   `json:"drift,omitempty"`
	Objects          []driftedObject `json:"objects"`
	UncheckedBecause string          `json:"uncheckedBecause,omitempty"`
	Suspended        *suspension     `json:"suspended,omitempty"`
	Corrections      int32           `json:"corrections,omitempty"`
	NextCorrection   time.Time       `json:"nextCorrection,omitzero"`
}

type driftedObject struct {
	objectRef
	Missing bool           `json:"missing,omitempty"`
	Detail  string         `json:"detail,omitempty"`
	Fields  []driftedField `json:"fields"`
}

// driftedField lacks Live or Wanted where the field is absent.
type driftedField struct {
	Path    string          `json:"path"`
	Live    json.RawMessage `json:"live,omitempty"`
	Wanted  json.RawMessage `json:"wanted,omitempty"`
	Hidden  bool            `json:"hidden,omitempty"`
	Manager string          `json:"manager,omitempty"`
	Changed time.Time       `json:"changed,omitzero"`
}

func (p *Printer) driftReport(r *flotillav1.DriftReport) driftReport {
	return driftReport{
		releaseRef: releaseRefOf(r.GetRelease()),
		Revision:   r.GetRevision(), Mode: present.Word(r.GetMode()), Drift: p.driftSummary(r.GetSummary()),
		UncheckedBecause: r.GetUncheckedBecause(), Suspended: p.suspension(r.GetSuspension()),
		Corrections: r.GetCorrections(), NextCorrection: p.time(r.GetNextCorrection()),
		Objects: each(r.GetObjects(), func(o *flotillav1.ObjectDiff) driftedObject {
			diff := p.objectDiff(o)
			return driftedObject{diff.objectRef, o.GetAction() == flotillav1.Action_ACTION_CREATED, diff.Detail, each(diff.Fields, func(f fieldDiff) driftedField {
				return driftedField{f.Path, f.Before, f.After, f.Hidden, f.Manager, f.Changed}
			})}
		}),
	}
}

// Drift prints a row for each drifted field, and then a line for each release
// that has more to say. Stored is set for reports that were not made just now.
func (p *Printer) Drift(found []*flotillav1.DriftReport, stored bool) error {
	reports := each(found, p.driftReport)
	return p.print(reports, func(w *page) {
		var rows [][]string
		var remarks []string
		unchecked := false
		for _, r := range reports {
			rows, unchecked = append(rows, p.driftRows(r)...), unchecked || r.UncheckedBecause != ""
			if remark := p.driftRemark(r, stored); remark != "" {
				remarks = append(remarks, fmt.Sprintf("%s %s/%s: %s", r.Cluster, r.Namespace, r.Name, remark))
			}
		}
		switch {
		case len(rows) > 0:
			p.table(w, true, []string{"CLUSTER", "NAMESPACE", "RELEASE", "OBJECT", "FIELD", "LIVE", "WANTED", "CHANGED BY", "CHANGED"}, rows)
		case stored || unchecked:
			w.line("No drift is known.")
		default:
			w.line("No drift.")
		}
		if len(remarks) > 0 {
			w.line("\n%s", strings.Join(each(remarks, oneLine), "\n"))
		}
	})
}

func (p *Printer) driftRows(r driftReport) (rows [][]string) {
	for _, o := range r.Objects {
		row := func(cells ...string) {
			rows = append(rows, append([]string{r.Cluster, r.Namespace, r.Name, o.Kind + "/" + o.Name}, cells...))
		}
		if o.Missing {
			row("-", "(deleted)", "-", "-", "-")
		}
		for _, f := range o.Fields {
			changed := "-"
			if !f.Changed.IsZero() {
				changed = p.ago(f.Changed)
			}
			live, wanted := contrast(f)
			row(f.Path, live, wanted, cmp.Or(f.Manager, "-"), changed)
		}
	}
	return rows
}

// contrast fits a field's values into cells, around the place where they part.
func contrast(f driftedField) (live, wanted string) {
	a, b := []rune(string(f.Live)), []rune(string(f.Wanted))
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	cell := func(value []rune) string {
		switch {
		case len(value) == 0:
			return "(absent)"
		case f.Hidden:
			return present.Hidden
		case max(len(a), len(b)) > widestValue && shared > widestValue/2:
			value = append([]rune("…"), value[shared-widestValue/2:]...)
		}
		return runewidth.Truncate(string(value), widestValue, "…")
	}
	return cell(a), cell(b)
}

func (p *Printer) driftRemark(r driftReport, stored bool) string {
	var parts []string
	if r.UncheckedBecause != "" {
		parts = append(parts, "not checked: "+r.UncheckedBecause)
	}
	if r.Drift != nil && (stored || r.UncheckedBecause != "") {
		parts = append(parts, p.driftText(r.Drift))
		if more := int(r.Drift.Objects) - len(r.Objects); more > 0 {
			parts = append(parts, fmt.Sprintf("%d of them are not shown", more))
		}
	}
	if r.Suspended != nil {
		parts = append(parts, "suspended "+p.suspensionText(r.Suspended))
	}
	if !r.NextCorrection.IsZero() {
		parts = append(parts, fmt.Sprintf("drifted again after correction %d, so the next waits until %s", r.Corrections, r.NextCorrection.Format(time.TimeOnly)))
	}
	return strings.Join(parts, "; ")
}
