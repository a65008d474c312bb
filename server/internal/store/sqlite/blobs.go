package sqlite

import "context"

const (
	putBlob    = `INSERT INTO blobs (key, data) VALUES (?, ?) ON CONFLICT DO NOTHING`
	deleteBlob = `DELETE FROM blobs WHERE key = ?`
	getBlob    = `SELECT data FROM blobs WHERE key = ?`
	listBlobs  = `SELECT key FROM blobs WHERE key > ? ORDER BY key LIMIT ?`
)

type blobs struct{ db *DB }

func (b blobs) Put(ctx context.Context, key string, data []byte) error {
	_, err := b.db.exec(ctx, len(data), putBlob, key, data)
	return err
}

func (b blobs) Get(ctx context.Context, key string) ([]byte, error) {
	var data []byte
	err := b.db.get(ctx, getBlob, []any{key}, &data)
	return data, err
}

func (b blobs) Delete(ctx context.Context, key string) error {
	_, err := b.db.exec(ctx, 0, deleteBlob, key)
	return err
}

func (b blobs) Keys(ctx context.Context, after string, limit int) ([]string, error) {
	return list(ctx, b.db, listBlobs, []any{after, limit}, oneColumn)
}
