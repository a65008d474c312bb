package view

import (
	"fmt"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/present"
)

func (s *planSheet) text(w *page) {
	s.styled(w, "", styledLine{bold, "Plan " + s.plan.GetId() + ": " + s.headline()})
	s.styled(w, "", s.overview...)
	for _, section := range s.sections {
		w.line("")
		s.styled(w, "", styledLine{bold, fmt.Sprintf("%s on %s: %s", section.release, section.clusters, section.action)})
		s.diffText(w, "  ", section.diff)
		s.styled(w, "  ", section.notes...)
	}
	if waves := s.waves(); len(waves) > 0 {
		w.line("")
		s.styled(w, "", styledLine{bold, "Waves"})
		w.line("  %s", strings.Join(waves, "\n  "))
	}
	w.line("\n%s", strings.Join(s.closing(func(command string) string { return command }), "\n"))
}

const (
	// commentSize leaves room for the closing lines within the 65,536
	// characters that GitHub takes in a comment.
	commentSize = 60_000
	// openLines is the longest diff that a comment shows without a click.
	openLines = 30
)

func (s *planSheet) markdown(w *page) {
	w.line("### Plan %s: %s\n", codeSpan(s.plan.GetId()), s.headline())
	s.textBlock(w, texts(s.overview))
	if waves := s.waves(); len(waves) > 0 {
		w.line("**Waves**\n")
		s.textBlock(w, waves)
	}
	omitted := 0
	for _, section := range s.sections {
		section.diff = within(s, commentSize/2, section.diff, func(line present.Line) int { return len(line.Text) + 4*line.Depth + 3 },
			func(more string) present.Line { return present.Line{Mark: present.Unmarked, Text: more} })
		var part page
		if section.markdown(&part); s.full || w.Len()+part.Len() <= commentSize {
			w.Write(part.Bytes())
		} else {
			omitted, s.folded = omitted+1, true
		}
	}
	if omitted > 0 {
		w.line("**Too long to show here: %s.**\n", present.Quantity(omitted, "diff"))
	}
	w.line("%s", strings.Join(s.closing(codeSpan), "\n\n"))
}

// within returns as many lines as fit in some room, and one that counts the others.
func within[Line any](s *planSheet, room int, lines []Line, size func(Line) int, line func(string) Line) []Line {
	for i := range lines {
		if room -= size(lines[i]); room < 0 && !s.full {
			s.folded = true
			return append(lines[:i], line("and "+present.Quantity(len(lines)-i, "more line")))
		}
	}
	return lines
}

func (s *planSheet) textBlock(w *page, lines []string) {
	lines = within(s, commentSize/5, lines, func(line string) int { return len(line) + 1 }, func(more string) string { return more })
	w.codeBlock("text", strings.Join(lines, "\n"))
}

func (section planSection) markdown(w *page) {
	w.line("#### %s on %s: %s\n", codeSpan(section.release), codeSpan(section.clusters), codeSpan(section.action))
	if len(section.diff) > openLines {
		w.line("<details><summary>%d lines</summary>\n", len(section.diff))
		w.diffMarkdown(section.diff)
		w.line("</details>\n")
	} else if len(section.diff) > 0 {
		w.diffMarkdown(section.diff)
	}
	if len(section.notes) > 0 {
		w.codeBlock("text", strings.Join(texts(section.notes), "\n"))
	}
}

func texts(lines []styledLine) []string {
	return each(lines, func(line styledLine) string { return oneLine(line.text) })
}
