package view

import (
	"fmt"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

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

// comparisonHeading names both sides, with quote around whatever a user chose.
func comparisonHeading(c present.Comparison, quote func(string) string) string {
	side := func(r *flotillav1.Revision) string {
		return fmt.Sprintf("revision %d on %s (%s)", r.GetNumber(), quote(r.GetRelease().GetCluster()), helmrecord.StatusName(r.GetStatus()))
	}
	release := c.To.GetRelease()
	return fmt.Sprintf("Release %s: %s → %s", quote(release.GetNamespace()+"/"+release.GetName()), side(c.From), side(c.To))
}

// Comparison prints the result of "diff".
func (p *Printer) Comparison(c present.Comparison) error {
	shown := struct {
		Name      string              `json:"name"`
		Namespace string              `json:"namespace"`
		From      compared            `json:"from"`
		To        compared            `json:"to"`
		Differs   bool                `json:"differs"`
		Values    []present.ValueDiff `json:"values"`
		Objects   []objectDiff        `json:"objects"`
		Hooks     []objectDiff        `json:"hooks"`
	}{
		c.To.GetRelease().GetName(), c.To.GetRelease().GetNamespace(), comparedOf(c.From), comparedOf(c.To), c.Differs(),
		append([]present.ValueDiff{}, c.Values...), each(c.Objects, p.objectDiff), each(c.Hooks, p.objectDiff),
	}
	return p.print(shown, func(w *page) {
		if p.Format == Markdown {
			w.line("### %s\n", comparisonHeading(c, codeSpan))
		} else {
			w.line("%s", comparisonHeading(c, oneLine))
		}
		if !shown.Differs {
			w.line("No differences.")
		}
		p.diffSection(w, "Chart", c.ChartLines())
		p.diffSection(w, "Values", c.ValueLines())
		p.diffSection(w, "Objects", present.DiffLines(c.Objects, p.Now()))
		p.diffSection(w, "Hooks", present.DiffLines(c.Hooks, p.Now()))
	})
}

func (p *Printer) diffSection(w *page, title string, lines []present.Line) {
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
