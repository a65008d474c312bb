package values

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"unicode/utf8"
)

// bytePrefix and two hexadecimal digits stand for a byte that is not UTF-8, such
// as one of a key store that a chart passes to b64enc.
const bytePrefix = `\udc`

// escapes matches such a byte, and the escapes whose tails look like one.
var escapes = regexp.MustCompile(`\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\udc([89a-f].)`)

func quoteBytes(text string) json.RawMessage {
	quoted := []byte{'"'}
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			quoted = fmt.Appendf(quoted, "%s%02x", bytePrefix, text[0])
		case r < ' ', r == '"', r == '\\':
			quoted = fmt.Appendf(quoted, `\u%04x`, r)
		default:
			quoted = append(quoted, text[:size]...)
		}
		text = text[size:]
	}
	return append(quoted, '"')
}

// restoreBytes puts such bytes back into a tree that was decoded from source,
// which is therefore valid.
func restoreBytes(tree any, source []byte) any {
	if !bytes.Contains(source, []byte(bytePrefix)) {
		return tree
	}
	switch tree := tree.(type) {
	case map[string]any:
		var sources map[string]json.RawMessage
		_ = json.Unmarshal(source, &sources)
		for key, child := range tree {
			tree[key] = restoreBytes(child, sources[key])
		}
	case []any:
		var sources []json.RawMessage
		_ = json.Unmarshal(source, &sources)
		for i, child := range tree {
			tree[i] = restoreBytes(child, sources[i])
		}
	case string:
		return unquoteBytes(source[1 : len(source)-1])
	}
	return tree
}

func unquoteBytes(body []byte) string {
	var out []byte
	unquote := func(part []byte) {
		var text string
		_ = json.Unmarshal(fmt.Appendf(nil, `"%s"`, part), &text)
		out = append(out, text...)
	}
	start := 0
	for _, match := range escapes.FindAllSubmatchIndex(body, -1) {
		if match[2] >= 0 {
			unquote(body[start:match[0]])
			out, _ = hex.AppendDecode(out, body[match[2]:match[3]])
			start = match[1]
		}
	}
	unquote(body[start:])
	return string(out)
}
