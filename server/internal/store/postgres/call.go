package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flotilla-sh/flotilla/internal/clock"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// bulk stretches the patience of a call that may move a whole chart.
const bulk = 4

type session interface {
	Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
	Query(context.Context, string, ...any) (pgx.Rows, error)
}

// call runs a statement that is safe to repeat, until it has an answer or the
// patience is spent.
func (db *DB) call(ctx context.Context, patience time.Duration, statement func(context.Context, session) error) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if db.frozen != nil {
		db.turn.Lock()
		defer db.turn.Unlock()
		return db.explain(statement(bounded, db.frozen))
	}
	var cause error
	for attempt := 0; bounded.Err() == nil; attempt++ {
		err := statement(bounded, db.pool)
		if err == nil || bounded.Err() == nil && !disconnected(err) {
			return db.explain(err)
		}
		if bounded.Err() == nil {
			cause = err
		}
		clock.Sleep(bounded, rand.N(10*time.Millisecond<<min(attempt, 6)))
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// The other connections are likely to be as dead, and each would cost the same wait.
	db.pool.Reset()
	if cause != nil {
		return db.explain(fmt.Errorf("unreachable for %s: %w", patience, cause))
	}
	return db.explain(fmt.Errorf("no answer within %s", patience))
}

// disconnected reports whether another connection might fare better.
func disconnected(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection exceptions, a server that is stopping or starting, and one that is full.
		return strings.HasPrefix(refusal.Code, "08") || strings.HasPrefix(refusal.Code, "57P") || refusal.Code == "53300"
	}
	_, broken := errors.AsType[net.Error](err)
	return broken || pgconn.SafeToRetry(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

func list[T any](ctx context.Context, db *DB, patience time.Duration, scan pgx.RowToFunc[T], query string, args ...any) (all []T, err error) {
	err = db.call(ctx, patience, func(ctx context.Context, on session) error {
		rows, err := on.Query(ctx, query, args...)
		if err == nil {
			all, err = pgx.CollectRows(rows, scan)
		}
		return err
	})
	return all, err
}

func get[T any](ctx context.Context, db *DB, patience time.Duration, scan pgx.RowToFunc[T], query string, args ...any) (row T, err error) {
	rows, err := list(ctx, db, patience, scan, query, args...)
	if err != nil {
		return row, err
	}
	if len(rows) == 0 {
		return row, driver.ErrNotFound
	}
	return rows[0], nil
}

// outcome is what became of a write.
type outcome struct {
	changed bool
	// doubt is the failure of an earlier attempt, which may have been committed.
	doubt error
}

func (db *DB) write(ctx context.Context, patience time.Duration, statement string, args ...any) (result outcome, err error) {
	err = db.call(ctx, patience, func(ctx context.Context, on session) error {
		tag, err := on.Exec(ctx, statement, args...)
		if _, unsent := errors.AsType[*pgconn.ConnectError](err); err != nil && !unsent {
			result.doubt = db.explain(err)
		}
		result.changed = tag.RowsAffected() > 0
		return err
	})
	return result, err
}
