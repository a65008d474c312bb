package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

type blobs struct{ *DB }

func (b blobs) Put(ctx context.Context, key string, data []byte) error {
	_, err := b.write(ctx, bulk*b.patience, `INSERT INTO flotilla_blobs (key, data) VALUES ($1, $2) ON CONFLICT DO NOTHING`, key, data)
	return err
}

func (b blobs) Get(ctx context.Context, key string) ([]byte, error) {
	return get(ctx, b.DB, bulk*b.patience, pgx.RowTo[[]byte], `SELECT data FROM flotilla_blobs WHERE key = $1`, key)
}

func (b blobs) Delete(ctx context.Context, key string) error {
	_, err := b.write(ctx, b.patience, `DELETE FROM flotilla_blobs WHERE key = $1`, key)
	return err
}

func (b blobs) Keys(ctx context.Context, after string, limit int) ([]string, error) {
	return list(ctx, b.DB, b.patience, pgx.RowTo[string], `SELECT key FROM flotilla_blobs WHERE key > $1 ORDER BY key LIMIT $2`, after, limit)
}
