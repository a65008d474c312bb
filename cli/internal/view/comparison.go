package view

import (
	"fmt"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Comparison is how two revisions differ.
type Comparison struct {
	From, To       *flotillav1.Revision
	Values         []ValueDiff
	Objects, Hooks []*flotillav1.ObjectDiff
}

// ValueDiff names a value that differs. What it holds may be a secret.
type ValueDiff struct {
	Key    string `json:"key"`
	Change string `json:"change"`
}

// The changes of a value.
const (
	ValueAdded   = "added"
	ValueRemoved = "removed"
	ValueChanged = "changed"
)

// Differs reports whether there is any difference.
func (c Comparison) Differs() bool {
	return len(c.chartLines())+len(c.Values)+len(c.Objects)+len(c.Hooks) > 0
}

type compared struct {
	Cluster    string `json:"cluster"`
	Revision   int32  `json:"revision"`
	Status     string `json:"status"`
	Chart      string `json:"chart"`
	AppVersion string `json:"app_version"`
}

func comparedOf(r *flotillav1.Revision) compared {
	return compared{r.GetRelease().GetCluster(), r.GetNumber(), helmrecord.StatusName(r.GetStatus()), chartName(r), r.GetChart().GetAppVersion()}
}

func (c Comparison) chartLines() (lines []diffLine) {
	add := func(name, from, to string) {
		if from != to {
			lines = append(lines, diffLine{mark: markChanged, text: fmt.Sprintf("%s: %s → %s", name, orDash(from), orDash(to))})
		}
	}
	from, to := c.From.GetChart(), c.To.GetChart()
	add("name", from.GetName(), to.GetName())
	add("version", from.GetVersion(), to.GetVersion())
	add("appVersion", from.GetAppVersion(), to.GetAppVersion())
	return lines
}

// heading names both sides, with quote around whatever a user chose.
func (c Comparison) heading(quote func(string) string) string {
	side := func(r *flotillav1.Revision) string {
		return fmt.Sprintf("revision %d on %s (%s)", r.GetNumber(), quote(r.GetRelease().GetCluster()), helmrecord.StatusName(r.GetStatus()))
	}
	release := c.To.GetRelease()
	return fmt.Sprintf("Release %s: %s → %s", quote(release.GetNamespace()+"/"+release.GetName()), side(c.From), side(c.To))
}

// Comparison prints the result of "diff".
func (p *Printer) Comparison(c Comparison) error {
	shown := struct {
		Name      string       `json:"name"`
		Namespace string       `json:"namespace"`
		From      compared     `json:"from"`
		To        compared     `json:"to"`
		Differs   bool         `json:"differs"`
		Values    []ValueDiff  `json:"values"`
		Objects   []objectDiff `json:"objects"`
		Hooks     []objectDiff `json:"hooks"`
	}{
		c.To.GetRelease().GetName(), c.To.GetRelease().GetNamespace(), comparedOf(c.From), comparedOf(c.To), c.Differs(),
		append([]ValueDiff{}, c.Values...), each(c.Objects, p.objectDiff), each(c.Hooks, p.objectDiff),
	}
	return p.print(shown, func(w *page) {
		if p.Format == Markdown {
			w.line("### %s\n", c.heading(codeSpan))
		} else {
			w.line("%s", c.heading(oneLine))
		}
		if !shown.Differs {
			w.line("No differences.")
		}
		marks := map[string]byte{ValueAdded: markAdded, ValueRemoved: markRemoved, ValueChanged: markChanged}
		p.diffSection(w, "Chart", c.chartLines())
		p.diffSection(w, "Values", each(c.Values, func(v ValueDiff) diffLine { return diffLine{mark: marks[v.Change], text: v.Key} }))
		p.diffSection(w, "Objects", p.diffLines(c.Objects))
		p.diffSection(w, "Hooks", p.diffLines(c.Hooks))
	})
}

func (p *Printer) diffSection(w *page, title string, lines []diffLine) {
	switch {
	case len(lines) == 0:
	case p.Format == Markdown:
		w.line("**%s**\n", title)
		w.diffMarkdown(lines)
	default:
		w.WriteString("\n" + bold.paint(title+":", p.Color) + "\n")
		p.diffText(w, "  ", lines)
	}
}
