package drivertest

import (
	"bytes"
	"slices"
	"strconv"
	"testing"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// Blobs checks a blob driver. open returns an empty one each time.
func Blobs(t *testing.T, open func(*testing.T) driver.Blobs) {
	t.Run("life cycle", func(t *testing.T) { blobLifeCycle(t, open(t)) })
	t.Run("keys", func(t *testing.T) { blobKeys(t, open(t)) })
}

func blobLifeCycle(t *testing.T, d driver.Blobs) {
	ctx := t.Context()
	for _, size := range sizes() {
		key, data := strconv.Itoa(size), random(size)
		expect(t, "put", d.Put(ctx, key, data), nil)
		expect(t, "second put", d.Put(ctx, key, data), nil)
		if got, err := d.Get(ctx, key); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("put %d bytes and got %d others: %v", size, len(got), err)
		}
		expect(t, "delete", d.Delete(ctx, key), nil)
		expect(t, "second delete", d.Delete(ctx, key), nil)
		_, err := d.Get(ctx, key)
		expect(t, "get after delete", err, driver.ErrNotFound)
	}
}

func blobKeys(t *testing.T, d driver.Blobs) {
	for _, key := range []string{"b", "a1", "a-2"} {
		expect(t, "put", d.Put(t.Context(), key, []byte(key)), nil)
	}
	for after, want := range map[string][]string{"": {"a-2", "a1"}, "a1": {"b"}, "a2": {"b"}, "b": nil} {
		if got, err := d.Keys(t.Context(), after, 2); err != nil || !slices.Equal(got, want) {
			t.Errorf("keys after %q are %q, %v, want %q", after, got, err, want)
		}
	}
}
