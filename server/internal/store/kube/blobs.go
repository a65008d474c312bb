package kube

import (
	"context"
	"errors"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const blobKind = "content"

type blobs struct{ heads queued }

func (b blobs) Put(ctx context.Context, key string, data []byte) error {
	if _, err := b.heads.Create(ctx, blobKind, driver.Record{Key: key, Value: data}); !errors.Is(err, driver.ErrExists) {
		return err
	}
	return nil
}

func (b blobs) Get(ctx context.Context, key string) ([]byte, error) {
	record, err := b.heads.Get(ctx, blobKind, key)
	return record.Value, err
}

func (b blobs) Delete(ctx context.Context, key string) error {
	for {
		_, version, err := b.heads.records.peek(ctx, b.heads.records.name(blobKind, key))
		if err = b.heads.records.explain(err); err == nil {
			err = b.heads.Delete(ctx, blobKind, key, version)
		}
		if errors.Is(err, driver.ErrNotFound) {
			return nil
		}
		if !errors.Is(err, driver.ErrConflict) {
			return err
		}
	}
}

func (b blobs) Keys(ctx context.Context, after string, limit int) ([]string, error) {
	keys, err := b.heads.records.keys(ctx, blobKind, driver.Query{After: after})
	return keys[:min(limit, len(keys))], b.heads.records.explain(err)
}
