package command

import (
	"strings"
	"testing"
)

func TestATokenIsReadAsWindowsSavesIt(t *testing.T) {
	for _, saved := range []string{"ab\r\n", "\ufeffab\r\n", "\xff\xfea\x00b\x00\r\x00\n\x00"} {
		if token, err := readToken(strings.NewReader(saved), "the file"); token != "ab" {
			t.Errorf("%q gives %q: %v", saved, token, err)
		}
	}
}
