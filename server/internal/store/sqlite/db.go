// Package sqlite is the storage driver that keeps records and blobs in one SQLite
// file.
//
// SQLite has one writer, and each commit waits for the disk. So one goroutine
// makes all writes, and those that arrive during a commit share the next. Reads
// use a pool of connections and never wait for it.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// DB is an open database.
type DB struct {
	path    string
	readers *sql.DB
	reads   statements
	writer  *writer // nil in a snapshot
}

// Open opens the database at path, creating or migrating it as needed.
func Open(ctx context.Context, path string) (*DB, error) {
	db := &DB{path: path}
	if err := db.open(ctx); err != nil {
		db.Close()
		return nil, db.explain(err)
	}
	return db, nil
}

func (db *DB) open(ctx context.Context) error {
	// SQLite would make the file readable by all. Its journals copy this mode.
	if file, err := os.OpenFile(db.path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return err
	}
	// Without fullfsync, a sync on macOS stops at the drive's cache.
	pool, err := connect(db.path, "rw", 1,
		"journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)", "journal_size_limit(67108864)", "cache_size(-16384)")
	if err != nil {
		return err
	}
	if err = migrate(ctx, pool); err == nil {
		db.writer, err = startWriter(ctx, pool)
	}
	if err != nil {
		pool.Close()
		return err
	}
	if db.readers, err = connect(db.path, "rw", min(max(4, runtime.GOMAXPROCS(0)), 16), "query_only(ON)"); err != nil {
		return err
	}
	db.reads, err = prepare(ctx, db.readers, readQueries())
	return err
}

// Records returns the database's records.
func (db *DB) Records() driver.Records { return records{db} }

// Blobs returns the database's blobs.
func (db *DB) Blobs() driver.Blobs { return blobs{db} }

// Close waits for the commit under way. Later calls of other methods fail.
func (db *DB) Close() error {
	var err error
	if db.readers != nil {
		err = db.readers.Close()
	}
	// The last connection to close folds the log into the file.
	if db.writer != nil {
		err = errors.Join(err, db.writer.close())
	}
	return db.explain(err)
}

func connect(path, mode string, connections int, pragmas ...string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	options := url.Values{"mode": {mode}, "_pragma": append(pragmas, "busy_timeout(10000)")}
	pool, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool, nil
}

// statements holds prepared statements by their text.
type statements map[string]*sql.Stmt

type preparer interface {
	PrepareContext(context.Context, string) (*sql.Stmt, error)
}

func prepare(ctx context.Context, on preparer, queries []string) (statements, error) {
	prepared := statements{}
	for _, query := range queries {
		statement, err := on.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		prepared[query] = statement
	}
	return prepared, nil
}

// get reads one row. It is too short to be worth the goroutines that watch a context.
func (db *DB) get(ctx context.Context, query string, args []any, into ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := db.reads[query].QueryRowContext(context.WithoutCancel(ctx), args...).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return driver.ErrNotFound
	}
	return db.explain(err)
}

// list reads all rows, each into the fields that columns points to.
func list[T any](ctx context.Context, db *DB, query string, args []any, columns func(*T) []any) ([]T, error) {
	rows, err := db.reads[query].QueryContext(ctx, args...)
	if err != nil {
		return nil, db.explain(err)
	}
	defer rows.Close()
	var all []T
	var row T
	for into := columns(&row); rows.Next(); all = append(all, row) {
		if err := rows.Scan(into...); err != nil {
			return nil, db.explain(err)
		}
	}
	return all, db.explain(rows.Err())
}

func oneColumn(text *string) []any { return []any{text} }

func (db *DB) explain(err error) error { return explain(db.path, err) }

// explain adds the file to an error, and the remedy where there is one.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	switch codeOf(err) {
	case sqlite3.SQLITE_FULL:
		return fmt.Errorf("the disk that holds %s is full: free some space and try again", path)
	case sqlite3.SQLITE_IOERR:
		return fmt.Errorf("%s: %w: check that its disk is neither full nor failing", path, err)
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("%s is damaged, or is not a Flotilla store: %w", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// codeOf returns SQLite's primary result code for an error.
func codeOf(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}
