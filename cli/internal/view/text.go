package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
)

// oneLine cleans text that must keep to a cell or a line.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, present.Clean(text))
}

// CleanWriter passes on what is written to it as Clean returns it.
type CleanWriter struct {
	io.Writer
}

func (w CleanWriter) Write(data []byte) (int, error) {
	if _, err := io.WriteString(w.Writer, present.Clean(string(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}

// ago says how long ago t was, as kubectl would.
func (p *Printer) ago(t time.Time) string { return present.Ago(t, p.Now()) }

// moment gives a time and its age.
func (p *Printer) moment(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Format(time.ANSIC) + " (" + p.ago(t) + ")"
}

// Abridge lists the first few names, and counts the others.
func Abridge(names []string, most int) string {
	if len(names) <= most+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

func orDash(text string) string { return cmp.Or(text, "-") }

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
