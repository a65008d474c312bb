package sqlite

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	sqlite3 "modernc.org/sqlite/lib"
)

const (
	checkIntegrity = `PRAGMA integrity_check`
	countTables    = `SELECT count(*) FROM sqlite_schema WHERE name IN ('records', 'blobs', 'goose_db_version')`
)

// Snapshot opens the database at path for reading, as it is at this moment. A
// server may go on writing to it.
func Snapshot(ctx context.Context, path string) (*DB, error) {
	db := &DB{path: path}
	err := db.openReadOnly(ctx)
	if err == nil {
		// All reads share the one connection, and so this transaction.
		_, err = db.readers.ExecContext(ctx, `BEGIN; `+countTables)
	}
	if err == nil {
		db.reads, err = prepare(ctx, db.readers, append(readQueries(), checkIntegrity))
	}
	if err != nil {
		db.Close()
		return nil, db.explain(err)
	}
	return db, nil
}

// Copy writes the database at path, as it is at one moment, into the empty file
// at target. What was deleted is not copied. A server may go on writing to it.
func Copy(ctx context.Context, path, target string) error {
	db := &DB{path: path}
	defer db.Close()
	if err := db.openReadOnly(ctx); err != nil {
		return db.explain(err)
	}
	// SQLite would take a relative name that starts with "file:" for a URI.
	target, err := filepath.Abs(target)
	if err != nil {
		return err
	}
	_, err = db.readers.ExecContext(ctx, `VACUUM INTO ?`, target)
	if code := codeOf(err); code == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR {
		return explain(filepath.Dir(target), err)
	}
	return db.explain(err)
}

// Files returns the paths of the files that make up the database at path.
func Files(path string) []string { return []string{path, path + "-wal", path + "-shm"} }

// Check returns what is wrong with the structure of a snapshot's file.
func (db *DB) Check(ctx context.Context) ([]string, error) {
	faults, err := list(ctx, db, checkIntegrity, nil, oneColumn)
	if slices.Equal(faults, []string{"ok"}) {
		return nil, err
	}
	return faults, err
}

func (db *DB) openReadOnly(ctx context.Context) error {
	// SQLite has one message for all the reasons why a file doesn't open.
	if _, err := os.Stat(db.path); err != nil {
		return errors.Unwrap(err)
	}
	var err error
	if db.readers, err = connect(db.path, "ro", 1); err != nil {
		return err
	}
	var tables int
	if err := db.readers.QueryRowContext(ctx, countTables).Scan(&tables); err != nil {
		return err
	}
	if tables != 3 {
		return errors.New("this is not a Flotilla store")
	}
	_, err = checkSchema(ctx, db.readers)
	return err
}
