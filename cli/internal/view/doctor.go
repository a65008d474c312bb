package view

import (
	"strings"

	"github.com/flotilla-sh/flotilla/cli/internal/doctor"
)

// Findings prints the doctor's, each fault with its remedy.
func (p *Printer) Findings(findings []doctor.Finding) error {
	return p.print(findings, func(w *page) {
		const indent = "\n                       "
		for _, f := range findings {
			status := map[doctor.Status]style{doctor.OK: green, doctor.Warning: yellow, doctor.Failure: red}[f.Status]
			w.WriteString(status.paint(string(f.Status), p.Color) + padding(string(f.Status), 9))
			w.line("%-13s %s", f.Check, strings.ReplaceAll(f.Detail, "\n", indent))
			if f.Remedy != "" {
				w.line("%sRemedy: %s", indent[1:], f.Remedy)
			}
		}
	})
}
