package source

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flotilla-sh/flotilla/cli/internal/source/fetch"
)

// ReadText returns a user's YAML file in UTF-8, if that is within the limit.
// PowerShell writes UTF-16, after a byte order mark.
func ReadText(r io.Reader, limit int64) ([]byte, error) {
	text, err := fetch.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) || bytes.Contains(text, []byte{0}) {
		return nil, errors.New("this is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8")
	}
	return text, nil
}
