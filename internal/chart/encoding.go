package chart

import (
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// isSource reports whether a chart's file is read as text. The others reach
// templates through .Files, as the bytes that they are.
func isSource(name string) bool {
	return strings.HasPrefix(name, "templates/") || slices.Contains([]string{
		"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml", "values.schema.json",
	}, name)
}

// asUTF8 converts text that starts with a byte order mark, as PowerShell writes it.
func asUTF8(text []byte) []byte {
	// The decoders replace what they can't read, and never fail.
	converted, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return converted
}
