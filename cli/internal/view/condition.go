package view

import (
	"fmt"
	"strings"
	"time"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// condition is what a list or a status flags about a release.
type condition struct {
	Drift     *driftSummary `json:"drift,omitempty"`
	Suspended *suspension   `json:"suspended,omitempty"`
}

type driftSummary struct {
	Objects int32     `json:"objects"`
	Since   time.Time `json:"since"`
	Checked time.Time `json:"checked"`
}

type suspension struct {
	Actor  string    `json:"actor"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitempty"`
}

func (p *Printer) condition(r *flotillav1.Revision) condition {
	return condition{p.driftSummary(r.GetDrifted()), p.suspension(r.GetSuspension())}
}

func (p *Printer) driftSummary(s *flotillav1.DriftSummary) *driftSummary {
	if s == nil {
		return nil
	}
	return &driftSummary{s.GetObjects(), p.time(s.GetSince()), p.time(s.GetChecked())}
}

func (p *Printer) suspension(s *flotillav1.Suspension) *suspension {
	if s == nil {
		return nil
	}
	return &suspension{s.GetActor(), p.time(s.GetSince()), s.GetReason()}
}

func (p *Printer) driftText(d *driftSummary) string {
	objects := "1 object differs"
	if d.Objects != 1 {
		objects = fmt.Sprintf("%d objects differ", d.Objects)
	}
	return fmt.Sprintf("%s, found %s and last confirmed %s", objects, p.ago(d.Since), p.ago(d.Checked))
}

func (p *Printer) suspensionText(s *suspension) string {
	return oneLine(strings.TrimSuffix(fmt.Sprintf("by %s, %s: %s", s.Actor, p.ago(s.Since), s.Reason), ": "))
}

// conditionLines adds a condition to a status.
func (p *Printer) conditionLines(w *page, c condition) {
	if c.Suspended != nil {
		w.line("SUSPENDED: %s", p.suspensionText(c.Suspended))
	}
	if c.Drift != nil {
		w.line("DRIFT: %s; see flotilla drift", p.driftText(c.Drift))
	}
}

// conditionCell gives a condition as a list's last column has it.
func (p *Printer) conditionCell(c condition) string {
	var words []string
	if c.Suspended != nil {
		words = append(words, "suspended "+p.ago(c.Suspended.Since))
	}
	if c.Drift != nil {
		words = append(words, "drifted "+p.ago(c.Drift.Since))
	}
	return strings.Join(words, ", ")
}
