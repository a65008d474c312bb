package present

import "testing"

func TestCleanTakesColoursAndNoMarkup(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\x1b[?25l": "red",
		"<p>\x1b[</p>":                  "<p>[</p>",
		"value=\"\x1b[\" title=\"a\"":   `value="[" title="a"`,
	} {
		if got := Clean(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
