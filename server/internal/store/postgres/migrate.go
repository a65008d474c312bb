package postgres

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const (
	versionTable = "flotilla_schema"
	// migrationLock is the key of an advisory lock: "flotilla" in ASCII.
	migrationLock    = 0x666c6f74696c6c61
	migrationTimeout = 5 * time.Minute
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate takes turns with other servers. goose's own lock would not cover the
// creation of its table, nor the refusal of a newer schema.
func (db *DB) migrate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, migrationTimeout)
	defer cancel()
	return pgx.BeginFunc(ctx, db.pool, func(turn pgx.Tx) error {
		if _, err := turn.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(migrationLock)); err != nil {
			return err
		}
		provider, err := db.provider()
		if err != nil {
			return err
		}
		defer provider.Close()
		current, known, err := provider.GetVersions(ctx)
		if err == nil {
			err = driver.CheckSchema(current, known)
		}
		if err == nil {
			_, err = provider.Up(ctx)
		}
		return err
	})
}

// checkSnapshot refuses a database without a store, or with a newer one. Unlike
// goose, it creates nothing.
func (db *DB) checkSnapshot(ctx context.Context) error {
	var found bool
	if err := db.frozen.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL`, versionTable).Scan(&found); err != nil {
		return err
	}
	if !found {
		return errors.New("it holds no Flotilla store")
	}
	var current int64
	if err := db.frozen.QueryRow(ctx, `SELECT max(version_id) FROM `+versionTable).Scan(&current); err != nil {
		return err
	}
	provider, err := db.provider()
	if err != nil {
		return err
	}
	defer provider.Close()
	sources := provider.ListSources()
	return driver.CheckSchema(current, sources[len(sources)-1].Version)
}

// provider connects apart from the pool, whose only connection may hold the lock.
func (db *DB) provider() (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectPostgres, stdlib.OpenDB(*db.pool.Config().ConnConfig), files,
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
}
