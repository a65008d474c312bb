package chart

import "strings"

// skimFrom is the size from which parsing a document takes milliseconds.
const skimFrom = 32 << 10

// skim reports whether the piece is a large CRD and no hook, and if so sorts it
// without parsing its schemas, which are nearly all of it.
func (s *sorted) skim() bool {
	if len(s.text) < skimFrom || !strings.Contains(s.text, "CustomResourceDefinition") {
		return false
	}
	lean := sorted{piece: piece{path: s.path, text: withoutSchemas(s.text)}}
	if lean.parse() != nil || lean.document == nil || lean.document.kind != "CustomResourceDefinition" {
		return false
	}
	s.document = lean.document
	s.document.skimmed = true
	return true
}

// withoutSchemas drops the lines that are indented under each schema's key.
func withoutSchemas(text string) string {
	var kept strings.Builder
	under := -1
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if under >= 0 && (indent > under || content == "") {
			continue
		}
		if under = -1; content == "openAPIV3Schema:" {
			under = indent
		}
		kept.WriteString(line)
	}
	return kept.String()
}
