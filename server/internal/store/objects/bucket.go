package objects

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// A backend makes one attempt at a request. Names are whole, with the prefix.
type backend interface {
	put(ctx context.Context, name string, data []byte) error
	get(ctx context.Context, name string) ([]byte, error)
	delete(ctx context.Context, name string) error
	// list returns a page of the names directly in folder, in order, and the token
	// of the next page, which is empty after the last.
	list(ctx context.Context, folder, token string, size int) (names []string, next string, err error)
	// answer returns what the service said in err, if it said anything.
	answer(err error) answer
}

// Bucket implements driver.Blobs on a prefix of a container.
type Bucket struct {
	config    Config
	backend   backend
	transport *http.Transport

	mu sync.Mutex
	// bookmark is where Keys last stopped. Not every provider can start a list at
	// a name, and without it each page of a walk would read all those before it.
	bookmark struct{ after, token string }
}

// Close drops the idle connections.
func (b *Bucket) Close() error {
	b.transport.CloseIdleConnections()
	return nil
}

// Put implements driver.Blobs.
func (b *Bucket) Put(ctx context.Context, key string, data []byte) error {
	return b.call(ctx, b.config.Timeout, func(ctx context.Context) error {
		return b.backend.put(ctx, b.config.folder()+key, data)
	})
}

// Get implements driver.Blobs.
func (b *Bucket) Get(ctx context.Context, key string) (data []byte, err error) {
	var absent bool
	err = b.call(ctx, b.config.Timeout, func(ctx context.Context) (err error) {
		data, err = b.backend.get(ctx, b.config.folder()+key)
		if absent = b.backend.answer(err).noObject(); absent {
			return nil
		}
		return err
	})
	if absent {
		return nil, driver.ErrNotFound
	}
	return data, err
}

// Delete implements driver.Blobs.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	return b.call(ctx, b.config.Timeout, func(ctx context.Context) error {
		if err := b.backend.delete(ctx, b.config.folder()+key); !b.backend.answer(err).noObject() {
			return err
		}
		return nil
	})
}

// Keys implements driver.Blobs. It leaves out the objects whose names are no keys.
func (b *Bucket) Keys(ctx context.Context, after string, limit int) ([]string, error) {
	var keys []string
	token := b.tokenFor(after)
	for len(keys) < limit {
		var names []string
		var next string
		err := b.call(ctx, b.config.Timeout, func(ctx context.Context) (err error) {
			names, next, err = b.backend.list(ctx, b.config.folder(), token, min(limit, 1000))
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if key := strings.TrimPrefix(name, b.config.folder()); key > after && isKey(key) && len(keys) < limit {
				keys = append(keys, key)
			}
		}
		if len(keys) == limit {
			b.mu.Lock()
			b.bookmark.after, b.bookmark.token = keys[limit-1], token
			b.mu.Unlock()
		}
		if token = next; token == "" {
			break
		}
	}
	return keys, nil
}

// tokenFor returns the token of a page that starts no later than after.
func (b *Bucket) tokenFor(after string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if after == b.bookmark.after {
		return b.bookmark.token
	}
	return ""
}

func isKey(name string) bool {
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}
