package ready

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestRelay(t *testing.T) {
	long := strings.Repeat("x", logChunk)
	for name, test := range map[string]struct {
		output   io.Reader
		want     string
		sent     int
		complete bool
	}{
		"no final newline": {iotest.OneByteReader(strings.NewReader("a\nb")), "a\nb\n", 3, true},
		"invalid UTF-8":    {strings.NewReader("a\xff\n"), "a\uFFFD\n", 3, true},
		"a long line":      {strings.NewReader(long + "y\n"), long + "\ny\n", logChunk + 2, true},
		"a broken stream":  {io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(errors.New("cut"))), "a\n", 2, false},
		"over the limit":   {strings.NewReader(strings.Repeat("abc\n", logLimit)), strings.Repeat("abc\n", logLimit/4), logLimit, true},
	} {
		var got strings.Builder
		var state transcript
		err := state.relay(test.output, func(text string) {
			if got.WriteString(text); !strings.HasSuffix(text, "\n") || len(text) > 2*logChunk {
				t.Errorf("%s: an event of %d bytes ends in %q", name, len(text), text[len(text)-1:])
			}
		})
		if got.String() != test.want || state != (transcript{int64(test.sent), test.complete}) || (err == nil) != test.complete {
			t.Errorf("%s: got %.40q, %v, %v", name, got.String(), state, err)
		}
	}
}
