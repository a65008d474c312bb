package view

import (
	"strings"

	"github.com/mattn/go-runewidth"
)

// table writes rows as Helm does: each cell is padded to its column's width,
// and a tab parts it from the next, so that cut(1) works. The first row names
// the columns, and is left out unless showHeader is set.
func (p *Printer) table(w *page, showHeader bool, header []string, rows [][]string) {
	if showHeader {
		rows = append([][]string{header}, rows...)
	}
	widths := fit(rows)
	for y, row := range rows {
		for x, cell := range row {
			s := plain
			switch {
			case y == 0 && showHeader:
				s = bold
			case header[x] == "NAMESPACE":
				s = cyan
			case header[x] == "STATUS" || header[x] == "STATE" || header[x] == "RESULT":
				s = styleOf(cell)
			case header[x] == "SKEW" || header[x] == "CLUSTER STATE":
				first, _, _ := strings.Cut(cell, " ")
				s = styleOf(first)
			}
			if x > 0 {
				w.WriteByte('\t')
			}
			w.WriteString(s.paint(cell, p.Color))
			// Padded to its longest error, a last column would wrap every line. Only
			// a history in a pipe is, where it is Helm's to the byte.
			if x < len(row)-1 || header[x] == "DESCRIPTION" && !p.Terminal {
				w.WriteString(padding(cell, widths[x]))
			}
		}
		w.WriteByte('\n')
	}
}

// kubectlTable writes rows as kubectl does, parted by spaces.
func kubectlTable(w *page, rows [][]string) {
	const gap, narrowest = 3, 6
	widths := fit(rows)
	for _, row := range rows {
		var line strings.Builder
		for x, cell := range row {
			line.WriteString(cell + padding(cell, max(widths[x]+gap, narrowest)))
		}
		w.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// fit cleans the cells in place and returns the width of each column.
func fit(rows [][]string) []int {
	var widths []int
	for _, row := range rows {
		for x := range row {
			if x == len(widths) {
				widths = append(widths, 0)
			}
			row[x] = oneLine(row[x])
			widths[x] = max(widths[x], runewidth.StringWidth(row[x]))
		}
	}
	return widths
}

func padding(cell string, width int) string {
	return strings.Repeat(" ", width-runewidth.StringWidth(cell))
}

// aligned returns rows with their columns padded.
func aligned(rows [][]string) []string {
	widths := fit(rows)
	return each(rows, func(row []string) (line string) {
		for x, cell := range row {
			line += cell + padding(cell, widths[x]+2)
		}
		return strings.TrimRight(line, " ")
	})
}
