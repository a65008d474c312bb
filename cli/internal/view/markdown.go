package view

import (
	"strings"

	"github.com/flotilla-sh/flotilla/internal/present"
)

// Users' text goes into Markdown only as code. A backslash would stop emphasis
// and HTML, but not a forge from making links, mentions and emoji of it.

// fenceFor returns a run of at least so many backticks that is not in the text.
func fenceFor(text string, least int) string {
	run := 0
	for _, c := range []byte(text) {
		if run++; c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// codeSpan returns text as code within a line.
func codeSpan(text string) string {
	text = oneLine(text)
	fence := fenceFor(text, 1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// codeBlock adds text as a block of code, and an empty line.
func (w *page) codeBlock(language, text string) {
	text = present.Clean(text)
	w.line("%[1]s%[2]s\n%[3]s\n%[1]s\n", fenceFor(text, 3), language, text)
}
