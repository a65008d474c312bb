package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const (
	createRecord = `INSERT INTO flotilla_records (kind, key, version, cluster, namespace, state, value)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`
	swapRecord = `UPDATE flotilla_records SET version = $3, cluster = $4, namespace = $5, state = $6, value = $7
		WHERE kind = $1 AND key = $2 AND version = $8`
	deleteRecord = `DELETE FROM flotilla_records WHERE kind = $1 AND key = $2 AND version = $3`

	selectRecords = `SELECT key, version, cluster, namespace, state, value FROM flotilla_records WHERE kind = $1`
	getVersion    = `SELECT version FROM flotilla_records WHERE kind = $1 AND key = $2`

	// This takes one seek per kind, where DISTINCT would read every key.
	listKinds = `WITH RECURSIVE kinds(kind) AS (
		SELECT min(kind) FROM flotilla_records
		UNION ALL SELECT (SELECT min(kind) FROM flotilla_records WHERE kind > kinds.kind) FROM kinds WHERE kind IS NOT NULL
	) SELECT kind FROM kinds WHERE kind IS NOT NULL`
)

type records struct{ *DB }

func (r records) Get(ctx context.Context, kind, key string) (driver.Record, error) {
	return get(ctx, r.DB, r.patience, scanRecord, selectRecords+` AND key = $2`, kind, []byte(key))
}

func (r records) Create(ctx context.Context, kind string, record driver.Record) (driver.Version, error) {
	version, err := r.put(ctx, createRecord, kind, record)
	if errors.Is(err, driver.ErrConflict) || errors.Is(err, driver.ErrNotFound) {
		return "", driver.ErrExists
	}
	return version, err
}

func (r records) Swap(ctx context.Context, kind string, record driver.Record) (driver.Version, error) {
	return r.put(ctx, swapRecord, kind, record, string(record.Version))
}

func (r records) Delete(ctx context.Context, kind, key string, version driver.Version) error {
	result, err := r.write(ctx, r.patience, deleteRecord, kind, []byte(key), string(version))
	switch {
	case err != nil || result.changed:
		return err
	case result.doubt != nil:
		return result.doubt
	}
	if _, err := r.version(ctx, kind, key); err != nil {
		return err
	}
	return driver.ErrConflict
}

// put writes a record at a random version. That never comes round again, after a
// restore either, and tells a write whose answer was lost from another's.
func (r records) put(ctx context.Context, statement, kind string, record driver.Record, more ...any) (driver.Version, error) {
	version, index := rand.Text(), record.Index
	args := []any{kind, []byte(record.Key), version, []byte(index.Cluster), []byte(index.Namespace), []byte(index.State), record.Value}
	result, err := r.write(ctx, r.patience, statement, append(args, more...)...)
	if err != nil {
		return "", err
	}
	if result.changed {
		return driver.Version(version), nil
	}
	switch current, err := r.version(ctx, kind, record.Key); {
	case current == version:
		return driver.Version(version), nil
	case result.doubt != nil:
		// It may have been written, and replaced since. A conflict would have the caller apply it twice.
		return "", result.doubt
	case err != nil:
		return "", err
	}
	return "", driver.ErrConflict
}

func (r records) version(ctx context.Context, kind, key string) (string, error) {
	return get(ctx, r.DB, r.patience, pgx.RowTo[string], getVersion, kind, []byte(key))
}

func (r records) List(ctx context.Context, kind string, query driver.Query) ([]driver.Record, error) {
	statement, args := selectRecords, []any{kind}
	where := func(condition, value string) {
		if value != "" {
			args = append(args, []byte(value))
			statement += fmt.Sprintf(" AND %s $%d", condition, len(args))
		}
	}
	where("key >=", max(query.Prefix, query.After+"\x00"))
	where("key <", driver.PrefixEnd(query.Prefix))
	// A prepared plan uses a partial index only if the statement repeats its condition.
	where("cluster <> '' AND cluster =", query.Index.Cluster)
	where("state <> '' AND state =", query.Index.State)
	where("namespace =", query.Index.Namespace)
	statement += " ORDER BY key"
	if query.Limit > 0 {
		args = append(args, query.Limit)
		statement += fmt.Sprintf(" LIMIT $%d", len(args))
	}
	return list(ctx, r.DB, r.patience, scanRecord, statement, args...)
}

func (r records) Kinds(ctx context.Context) ([]string, error) {
	return list(ctx, r.DB, r.patience, pgx.RowTo[string], listKinds)
}

func scanRecord(row pgx.CollectableRow) (record driver.Record, err error) {
	var key, cluster, namespace, state []byte
	err = row.Scan(&key, (*string)(&record.Version), &cluster, &namespace, &state, &record.Value)
	record.Key, record.Index = string(key), driver.Index{Cluster: string(cluster), Namespace: string(namespace), State: string(state)}
	return record, err
}
