package render

import (
	"slices"

	"github.com/flotilla-sh/flotilla/internal/chart"
)

const maxCachedCharts = 16

// bundleCache holds the charts that a worker used last.
type bundleCache struct {
	// maxBytes bounds their unpacked size, but the newest always stays.
	maxBytes int64
	// entries has the most recently used last.
	entries []cachedBundle
}

type cachedBundle struct {
	digest string
	bundle *chart.Bundle
}

func (c *bundleCache) get(digest string) *chart.Bundle {
	i := slices.IndexFunc(c.entries, func(e cachedBundle) bool { return e.digest == digest })
	if i < 0 {
		return nil
	}
	entry := c.entries[i]
	c.entries = append(slices.Delete(c.entries, i, i+1), entry)
	return entry.bundle
}

func (c *bundleCache) add(digest string, bundle *chart.Bundle) {
	if digest == "" {
		return
	}
	size := bundle.Size()
	for _, entry := range c.entries {
		size += entry.bundle.Size()
	}
	for len(c.entries) > 0 && (size > c.maxBytes || len(c.entries) >= maxCachedCharts) {
		size -= c.entries[0].bundle.Size()
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries = append(c.entries, cachedBundle{digest, bundle})
}

func (c *bundleCache) digests() []string {
	digests := make([]string, len(c.entries))
	for i, entry := range c.entries {
		digests[i] = entry.digest
	}
	return digests
}
