package memory

import (
	"context"
	"slices"
	"sync"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// Blobs implements driver.Blobs. The zero value is ready to use.
type Blobs struct {
	data sync.Map // string to []byte
}

// Put implements driver.Blobs.
func (b *Blobs) Put(_ context.Context, key string, data []byte) error {
	b.data.Store(key, data)
	return nil
}

// Get implements driver.Blobs.
func (b *Blobs) Get(_ context.Context, key string) ([]byte, error) {
	data, ok := b.data.Load(key)
	if !ok {
		return nil, driver.ErrNotFound
	}
	return data.([]byte), nil
}

// Delete implements driver.Blobs.
func (b *Blobs) Delete(_ context.Context, key string) error {
	b.data.Delete(key)
	return nil
}

// Keys implements driver.Blobs.
func (b *Blobs) Keys(_ context.Context, after string, limit int) ([]string, error) {
	var keys []string
	for key := range b.data.Range {
		if key := key.(string); key > after {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys[:min(limit, len(keys))], nil
}
