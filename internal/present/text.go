// Package present words what the CLI and the dashboard both show, so that they agree.
package present

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/apimachinery/pkg/util/duration"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// colorSequence matches the escapes that programs put in their logs, so that
// these go whole. Any other escape is left harmless by losing its ESC. It takes
// no quote or bracket, so an unfinished escape can't eat the markup of a page.
var colorSequence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9:;?]*[A-Za-z]") })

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

// EscapeJSON spells out the steering characters that an encoder leaves as they are.
func EscapeJSON(encoded string) string {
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

// Word returns the last part of an enum value's name, such as "online" for
// CLUSTER_STATE_ONLINE, and "" for the zero value.
func Word(value protoreflect.Enum) string {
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

// Quantity is as in "1 hook" or "2 hooks".
func Quantity[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// TimeSpan writes a duration as one would type it, or "" for none.
func TimeSpan(d *durationpb.Duration) string {
	if d.AsDuration() == 0 {
		return ""
	}
	text := d.AsDuration().String()
	for _, unit := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, unit) {
			text = text[:len(text)-2]
		}
	}
	return text
}

// ChartVersion is as in "web-1.2.0", or "" for no chart.
func ChartVersion(chart *flotillav1.ChartSummary) string {
	if chart == nil {
		return ""
	}
	return chart.GetName() + "-" + chart.GetVersion()
}

// Ago says how long before now t was, as kubectl would.
func Ago(t, now time.Time) string {
	if t.IsZero() {
		return "never"
	}
	// The server's clock may be ahead.
	return duration.HumanDuration(max(0, now.Sub(t))) + " ago"
}
