package sqlite

import (
	"context"
	"crypto/rand"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const (
	createRecord = `INSERT INTO records (kind, key, version, cluster, namespace, state, value)
		VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`
	swapRecord = `UPDATE records SET version = ?3, cluster = ?4, namespace = ?5, state = ?6, value = ?7
		WHERE kind = ?1 AND key = ?2 AND version = ?8`
	deleteRecord = `DELETE FROM records WHERE kind = ? AND key = ? AND version = ?`

	selectRecords = `SELECT key, version, cluster, namespace, state, value FROM records `
	getRecord     = selectRecords + `WHERE kind = ? AND key = ?`
	getVersion    = `SELECT version FROM records WHERE kind = ? AND key = ?`

	// Each list names its index, as SQLite has no statistics to choose by, and
	// repeats the condition under which a record is in that index.
	listFilter = ` kind = ?1 AND key >= ?2 AND key < ?3
		AND ?4 IN ('', cluster) AND ?5 IN ('', namespace) AND ?6 IN ('', state) ORDER BY key LIMIT ?7`
	listByKey     = selectRecords + `INDEXED BY records_by_key WHERE` + listFilter
	listByCluster = selectRecords + `INDEXED BY records_by_cluster WHERE cluster != '' AND cluster = ?4 AND` + listFilter
	listByState   = selectRecords + `INDEXED BY records_by_state WHERE state != '' AND state = ?6 AND` + listFilter

	// This takes one seek per kind, where DISTINCT would read every key.
	listKinds = `WITH RECURSIVE kinds(kind) AS (
		SELECT min(kind) FROM records
		UNION ALL SELECT (SELECT min(kind) FROM records WHERE kind > kinds.kind) FROM kinds WHERE kind NOT NULL
	) SELECT kind FROM kinds WHERE kind NOT NULL`
)

func readQueries() []string {
	return []string{getRecord, getVersion, listByKey, listByCluster, listByState, listKinds, getBlob, listBlobs}
}

type records struct{ db *DB }

func (r records) Get(ctx context.Context, kind, key string) (driver.Record, error) {
	var record driver.Record
	err := r.db.get(ctx, getRecord, []any{kind, key}, recordColumns(&record)...)
	return record, err
}

func (r records) Create(ctx context.Context, kind string, record driver.Record) (driver.Version, error) {
	version, changed, err := r.put(ctx, createRecord, kind, record)
	if err == nil && !changed {
		return "", driver.ErrExists
	}
	return version, err
}

func (r records) Swap(ctx context.Context, kind string, record driver.Record) (driver.Version, error) {
	version, changed, err := r.put(ctx, swapRecord, kind, record, string(record.Version))
	if err == nil && !changed {
		return "", r.refusal(ctx, kind, record.Key)
	}
	return version, err
}

func (r records) Delete(ctx context.Context, kind, key string, version driver.Version) error {
	changed, err := r.db.exec(ctx, 0, deleteRecord, kind, key, string(version))
	if err == nil && !changed {
		return r.refusal(ctx, kind, key)
	}
	return err
}

func (r records) List(ctx context.Context, kind string, query driver.Query) ([]driver.Record, error) {
	statement, index := listByKey, query.Index
	if index.Cluster != "" {
		statement = listByCluster
	} else if index.State != "" {
		statement = listByState
	}
	limit := query.Limit
	if limit <= 0 {
		limit = -1
	}
	from := max(query.Prefix, query.After+"\x00")
	args := []any{kind, from, prefixEnd(query.Prefix), index.Cluster, index.Namespace, index.State, limit}
	return list(ctx, r.db, statement, args, recordColumns)
}

func (r records) Kinds(ctx context.Context) ([]string, error) {
	return list(ctx, r.db, listKinds, nil, oneColumn)
}

// put writes a record at a random version, which needs no counter on the disk and
// doesn't come round again after a delete or a restore.
func (r records) put(ctx context.Context, query, kind string, record driver.Record, more ...any) (driver.Version, bool, error) {
	version, index := rand.Text(), record.Index
	args := append([]any{kind, record.Key, version, index.Cluster, index.Namespace, index.State, record.Value}, more...)
	changed, err := r.db.exec(ctx, len(record.Value), query, args...)
	return driver.Version(version), changed, err
}

// refusal says why a write at a given version found no row.
func (r records) refusal(ctx context.Context, kind, key string) error {
	if err := r.db.get(ctx, getVersion, []any{kind, key}, new(string)); err != nil {
		return err
	}
	return driver.ErrConflict
}

func recordColumns(r *driver.Record) []any {
	return []any{&r.Key, (*string)(&r.Version), &r.Index.Cluster, &r.Index.Namespace, &r.Index.State, &r.Value}
}

// prefixEnd returns the least SQL value above every key that has the prefix.
func prefixEnd(prefix string) any {
	if end := driver.PrefixEnd(prefix); end != "" {
		return end
	}
	return []byte{0} // SQLite sorts any blob above all text.
}
