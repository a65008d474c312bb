// Package postgres is the storage driver that keeps records and blobs in
// PostgreSQL, where several servers can share them.
//
// Every call is one statement. One that loses its connection is repeated for a
// while, so that a restart of the database is only a pause.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const (
	defaultConnections = 16
	connectTimeout     = 5 * time.Second
)

// DB is an open database.
type DB struct {
	place string
	pool  *pgxpool.Pool
	// patience bounds a call with all its attempts.
	patience time.Duration

	// frozen is the transaction of a snapshot, which takes one call at a time.
	frozen pgx.Tx
	turn   sync.Mutex
}

// Open connects to a database, and creates or migrates its tables as needed.
func Open(ctx context.Context, url string) (*DB, error) {
	return connect(ctx, url, (*DB).migrate)
}

// Snapshot opens a database for reading, as it is at this moment. Servers may go
// on writing to it.
func Snapshot(ctx context.Context, url string) (*DB, error) {
	return connect(ctx, url, func(db *DB, ctx context.Context) (err error) {
		if db.frozen, err = db.pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}); err != nil {
			return err
		}
		return db.checkSnapshot(ctx)
	})
}

func connect(ctx context.Context, url string, prepare func(*DB, context.Context) error) (*DB, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	db := &DB{place: placeOf(config), patience: 15 * time.Second}
	if db.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, db.explain(err)
	}
	if err := prepare(db, ctx); err != nil {
		db.Close()
		return nil, db.explain(err)
	}
	return db, nil
}

// Place names the database of a URL, without its credentials.
func Place(url string) string {
	config, err := parse(url)
	if err != nil {
		return "PostgreSQL"
	}
	return placeOf(config)
}

func placeOf(config *pgxpool.Config) string {
	c := config.ConnConfig
	place := "PostgreSQL at " + net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))) + "/" + c.Database
	if schema := c.RuntimeParams["search_path"]; schema != "" {
		place += ", schema " + schema
	}
	return place
}

// parse never quotes the URL: in a malformed one, the password could be anywhere.
func parse(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(strings.TrimSpace(url))
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("a file that the PostgreSQL URL names: %w", file)
	}
	// An @ there means that part of the password was taken for the host or the database.
	if err != nil || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		return nil, errors.New("the PostgreSQL URL or one of its options is malformed: write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, with the password percent-encoded or in PGPASSWORD")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "flotilla-server"
	}
	return config, nil
}

// Records returns the database's records.
func (db *DB) Records() driver.Records { return records{db} }

// Blobs returns the database's blobs.
func (db *DB) Blobs() driver.Blobs { return blobs{db} }

// Close waits for the calls under way. Later ones fail.
func (db *DB) Close() error {
	if db.frozen != nil {
		ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
		defer cancel()
		_ = db.frozen.Rollback(ctx) // It wrote nothing.
	}
	db.pool.Close()
	return nil
}

func (db *DB) explain(err error) error {
	if err == nil || errors.Is(err, driver.ErrNotFound) {
		return err
	}
	return fmt.Errorf("%s: %w", db.place, err)
}
