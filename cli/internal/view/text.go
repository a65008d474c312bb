package view

import (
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

// style is the parameter of a terminal's "select graphic rendition".
type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (s style) paint(text string, color bool) string {
	if !color || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// styleOf returns the colour of a revision's status, or of the state of a
// cluster or an operation.
func styleOf(state string) style {
	switch state {
	case "deployed", "online", "succeeded":
		return green
	case "failed", "unknown", "offline":
		return red
	case "pending-install", "pending-upgrade", "pending-rollback", "uninstalling", "pending", "queued", "running", "deferred", "incomplete", "not begun", "behind", "unlike":
		return yellow
	default:
		return plain
	}
}
