package view

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"google.golang.org/protobuf/reflect/protoreflect"
	"k8s.io/apimachinery/pkg/util/duration"
)

// colorSequence matches the escapes that programs put in their logs, so that
// these go whole. Any other escape is left harmless by losing its ESC.
var colorSequence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-?]*[ -/]*[@-~]") })

// Clean returns text without whatever could steer a terminal. Tabs and line
// feeds stay.
func Clean(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colorSequence().ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if steers(r) {
			return -1
		}
		return r
	}, text)
}

func steers(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// escapeJSON spells out the steering characters that an encoder leaves as they are.
func escapeJSON(encoded string) string {
	if !strings.ContainsFunc(encoded, steers) {
		return encoded
	}
	var escaped strings.Builder
	for _, r := range encoded {
		if steers(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// oneLine cleans text that must keep to a cell or a line.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, Clean(text))
}

// CleanWriter passes on what is written to it as Clean returns it.
type CleanWriter struct {
	io.Writer
}

func (w CleanWriter) Write(data []byte) (int, error) {
	if _, err := io.WriteString(w.Writer, Clean(string(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}

// word returns the last part of an enum value's name, such as "online" for
// CLUSTER_STATE_ONLINE, and "" for the zero value.
func word(value protoreflect.Enum) string {
	if value.Number() == 0 {
		return ""
	}
	descriptor := value.Descriptor().Values().ByNumber(value.Number())
	if descriptor == nil {
		return "unknown"
	}
	name := string(descriptor.Name())
	return strings.ToLower(name[strings.LastIndexByte(name, '_')+1:])
}

// ago says how long ago t was, as kubectl would.
func (p *Printer) ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	// The server's clock may be ahead.
	return duration.HumanDuration(max(0, p.Now().Sub(t))) + " ago"
}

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
