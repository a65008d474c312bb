package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// abandonedAfter is the age at which an upload that no record names is taken to
// be left over from a crash.
const abandonedAfter = time.Hour

// Collect removes the blobs that are not referenced and were neither put nor
// renewed within grace, and returns how many. It is safe beside writers and other
// collectors, and goes on past a blob that it cannot remove.
//
// grace must cover the longest time from a Put or Renew to the write that refers
// to the blob, plus the time since the caller began to gather references. A grace
// under a minute is safe only without writers. Whoever copies a digest from one
// record to another must renew it, as a scan of references may miss both.
func (b *Blobs) Collect(ctx context.Context, referenced func(digest string) bool, grace time.Duration) (int, error) {
	if home := b.store.home; home != nil {
		// In another store's prefix, every object would look abandoned.
		if err := home.confirm(ctx); err != nil {
			return 0, err
		}
	}
	// A record can be older than the blob's last use by renewInterval.
	cutoff := b.now().Add(-grace - min(grace, renewInterval))
	var removed int
	var first error
	inUse := map[string]bool{}
	for entry, err := range b.table.All(ctx, Query{}) {
		if err == nil {
			record := entry.Value
			if !record.GetDeleting() && (record.GetRenewed().AsTime().After(cutoff) || referenced(record.GetDigest())) {
				inUse[record.GetKey()] = true
				continue
			}
			err = b.remove(ctx, entry)
		}
		if err == nil {
			removed++
		} else if first == nil && !LostRace(err) {
			first = err
		}
	}
	return removed, errors.Join(first, b.sweep(ctx, inUse))
}

// remove deletes a blob, unless a writer has touched its record since it was read.
func (b *Blobs) remove(ctx context.Context, entry blobEntry) (err error) {
	if key := entry.Value.GetKey(); key != "" {
		if !entry.Value.GetDeleting() {
			entry.Value.Deleting = true
			if entry, err = b.table.Swap(ctx, entry); err != nil {
				return err
			}
		}
		if err := b.store.content.Delete(ctx, key); err != nil {
			return failure(ctx, "delete", err)
		}
	}
	return b.table.Delete(ctx, entry)
}

// sweep deletes abandoned uploads. It leaves alone a key that it didn't make, and
// content whose record is unreadable. inUse spares it a read for most keys.
func (b *Blobs) sweep(ctx context.Context, inUse map[string]bool) error {
	cutoff := b.now().Add(-abandonedAfter)
	for after := ""; ; {
		keys, err := b.store.content.Keys(ctx, after, max(pageSize, b.store.longestPage))
		if err != nil || len(keys) == 0 {
			return failure(ctx, "be read", err)
		}
		for _, key := range keys {
			name, uploaded, ok := parseContentKey(key)
			if !ok || inUse[key] || uploaded.After(cutoff) {
				continue
			}
			entry, err := b.table.Get(ctx, name)
			if errors.Is(err, ErrNotFound) || err == nil && entry.Value.GetKey() != key {
				if err := b.store.content.Delete(ctx, key); err != nil {
					return failure(ctx, "delete", err)
				}
			}
		}
		after = keys[len(keys)-1]
	}
}

// newContentKey returns a key that was never used, so that a slow collector can
// delete only the upload that it condemned.
func newContentKey(name string, now time.Time) string {
	return fmt.Sprintf("%d-%s-%s", now.Unix(), name, strings.ToLower(rand.Text()))
}

func parseContentKey(key string) (name string, uploaded time.Time, ok bool) {
	parts := strings.Split(key, "-")
	if len(parts) != 3 {
		return "", time.Time{}, false
	}
	seconds, err := strconv.ParseInt(parts[0], 10, 64)
	return parts[1], time.Unix(seconds, 0), err == nil
}
