package link

import (
	"hash/maphash"
	"sync"

	"github.com/flotilla-sh/flotilla/internal/digest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
)

const (
	// contentCache is the size of each of the agent's two generations.
	contentCache = 6 << 20
	// entryOverhead bounds the number of entries, on both sides.
	entryOverhead = 256
)

// cache remembers the content of recent commands. The agent keeps the data. The
// server keeps nothing but the keys, and by following the same rule it knows
// what the agent has. Concurrent commands can put the two out of step, which
// costs a round trip and no more.
//
// When the young generation is full it becomes the old, and the old is dropped.
type cache[V any] struct {
	seed       maphash.Seed
	generation int

	mu         sync.Mutex
	young, old map[uint64]V
	size       int
}

func newCache[V any](generation int) *cache[V] {
	return &cache[V]{seed: maphash.MakeSeed(), generation: generation, young: map[uint64]V{}}
}

// get may return the value of another digest: keys are short, so that a server
// can afford them for a thousand sessions.
func (c *cache[V]) get(digest string) (V, bool) {
	key := maphash.String(c.seed, digest)
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.young[key]
	if !ok {
		value, ok = c.old[key]
	}
	return value, ok
}

func (c *cache[V]) put(content *modulev1.Content, value V) {
	key, size := maphash.String(c.seed, content.GetDigest()), len(content.GetData())+entryOverhead
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.young[key]; ok || size > c.generation {
		return
	}
	if c.size+size > c.generation {
		c.young, c.old, c.size = map[uint64]V{}, c.young, 0
	}
	c.young[key] = value
	c.size += size
}

// addressed reports whether content is known by a digest that both sides can check.
func addressed(content *modulev1.Content) bool { return digest.Valid(content.GetDigest()) }
