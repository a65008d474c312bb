package store

import (
	"context"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/digest"
)

// Mentioned returns the digests that occur anywhere in a record, of any kind but
// the store's own and those given. It fails if one of them is unreadable.
func (b *Blobs) Mentioned(ctx context.Context, except ...string) (map[string]bool, error) {
	kinds, err := b.store.records.Kinds(ctx)
	if err != nil {
		return nil, failure(ctx, "be read", err)
	}
	mentioned := map[string]bool{}
	for _, kind := range kinds {
		if strings.HasPrefix(kind, "store-") || slices.Contains(except, kind) {
			continue
		}
		for record, err := range b.store.scan(ctx, kind, Query{}) {
			if err != nil {
				return nil, err
			}
			plain, err := b.store.sealer.open(kind, record.Key, record.Value)
			if err != nil {
				return nil, damaged(kind, record.Key, err)
			}
			for _, sum := range digest.In(string(plain)) {
				mentioned[sum] = true
			}
		}
	}
	return mentioned, nil
}
