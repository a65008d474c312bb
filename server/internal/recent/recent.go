// Package recent has the cache for things of very different sizes, which a
// bound on their number would not bound in bytes.
package recent

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache holds what was used last. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	maxBytes int64

	mu      sync.Mutex
	entries *simplelru.LRU[K, sized[V]]
	bytes   int64
}

type sized[V any] struct {
	value V
	bytes int64
}

// New returns a cache of at most maxBytes, but for the newest entry, which always stays.
func New[K comparable, V any](maxBytes int64) *Cache[K, V] {
	// This fails only for a size that is not positive.
	entries, _ := simplelru.NewLRU[K, sized[V]](math.MaxInt, nil)
	return &Cache[K, V]{maxBytes: maxBytes, entries: entries}
}

// Get returns the value of a key, or the zero value.
func (c *Cache[K, V]) Get(key K) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, _ := c.entries.Get(key)
	return entry.value
}

// Add gives a key a value that takes so many bytes.
func (c *Cache[K, V]) Add(key K, value V, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	replaced, _ := c.entries.Peek(key)
	c.entries.Add(key, sized[V]{value, bytes})
	for c.bytes += bytes - replaced.bytes; c.bytes > c.maxBytes && c.entries.Len() > 1; {
		_, oldest, _ := c.entries.RemoveOldest()
		c.bytes -= oldest.bytes
	}
}

// Keys returns the keys, with the most recently used last.
func (c *Cache[K, V]) Keys() []K {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Keys()
}
