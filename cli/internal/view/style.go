package view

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

type styledLine struct {
	style style
	text  string
}

func (p *Printer) styled(w *page, indent string, lines ...styledLine) {
	for _, line := range lines {
		w.WriteString(indent + line.style.paint(oneLine(line.text), p.Color) + "\n")
	}
}
