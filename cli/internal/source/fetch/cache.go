package fetch

import (
	"path/filepath"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/digest"
)

// cached returns the archive with that digest from Helm's content cache, or
// else from download. The cache only saves time: if it is damaged or read-only,
// the result is the same.
func (c *Client) cached(sum string, download func() ([]byte, error)) ([]byte, error) {
	if c.ContentCache == "" || !digest.Valid(sum) {
		return download()
	}
	hex := strings.TrimPrefix(sum, "sha256:")
	path := filepath.Join(c.ContentCache, hex[:2], hex+".chart")
	if archive, err := ReadFile(path, chart.MaxArchiveBytes); err == nil && digest.Of(archive) == sum {
		return archive, nil
	}
	archive, err := download()
	if err == nil && digest.Of(archive) == sum {
		_ = WriteFile(path, archive)
	}
	return archive, err
}
