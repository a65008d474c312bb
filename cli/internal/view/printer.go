package view

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/internal/present"
)

// Format is the value of --output.
type Format string

// The formats of results.
const (
	Table Format = "table"
	JSON  Format = "json"
	YAML  Format = "yaml"
	// Markdown is only for results that are diffs.
	Markdown Format = "markdown"
)

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (f *Format) Type() string { return "format" }

// Set implements pflag.Value.
func (f *Format) Set(text string) error {
	if *f = Format(text); *f != Table && *f != JSON && *f != YAML && *f != Markdown {
		return errors.New("use table, json or yaml, or for a plan or a diff markdown")
	}
	return nil
}

// Printer writes results. In JSON each of its methods writes exactly one value.
type Printer struct {
	Out    io.Writer
	Format Format
	// Terminal says that Out is one.
	Terminal bool
	Color    bool
	// Now gives the moment that ages count to, and the zone that times are shown in.
	Now func() time.Time
}

// print writes data as JSON or YAML, or else what text puts on the page.
func (p *Printer) print(data any, text func(*page)) error {
	switch p.Format {
	case JSON:
		encoded, err := encodeJSON(data)
		if err != nil {
			return err
		}
		_, err = io.WriteString(p.Out, encoded+"\n")
		return err
	case YAML:
		encoded, err := p.encodeYAML(data)
		if err != nil {
			return err
		}
		_, err = io.WriteString(p.Out, encoded)
		return err
	default:
		var w page
		if text(&w); w.err != nil {
			return w.err
		}
		_, err := w.WriteTo(p.Out)
		return err
	}
}

func encodeJSON(data any) (string, error) {
	encoded, err := json.Marshal(data)
	return present.EscapeJSON(string(encoded)), err
}

// encodeYAML goes by way of escaped JSON, as the converter refuses raw control characters.
func (p *Printer) encodeYAML(data any) (string, error) {
	encoded, err := encodeJSON(data)
	if err != nil {
		return "", err
	}
	converted, err := yaml.JSONToYAML([]byte(encoded))
	return p.verbatim(string(converted)), err
}

// verbatim returns text that a program may read: byte for byte, unless it goes to a terminal.
func (p *Printer) verbatim(text string) string {
	if p.Terminal {
		return present.Clean(text)
	}
	return text
}

// time returns t in the printer's zone, or the zero time if t is not set.
func (p *Printer) time(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime().In(p.Now().Location())
}

// page collects the text of a result.
type page struct {
	bytes.Buffer
	err error
}

// line adds a line made safe for a terminal.
func (w *page) line(format string, args ...any) {
	w.WriteString(present.Clean(fmt.Sprintf(format, args...)))
	w.WriteByte('\n')
}

// yaml adds a value to a page.
func (p *Printer) yaml(w *page, value any) {
	encoded, err := p.encodeYAML(value)
	w.err = errors.Join(w.err, err)
	w.WriteString(encoded)
}

// each maps a list, and returns an empty list for none so that JSON has [].
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// field adds a "NAME: value" line whose value has a colour.
func (p *Printer) field(w *page, name, value string, s style) {
	w.WriteString(name + ": " + s.paint(oneLine(value), p.Color) + "\n")
}
