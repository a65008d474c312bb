package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// The outcomes that callers branch on.
var (
	ErrNotFound = driver.ErrNotFound
	ErrExists   = driver.ErrExists
	ErrConflict = driver.ErrConflict
)

// failure turns a driver's error into the store's.
func failure(ctx context.Context, action string, err error) error {
	switch {
	case err == nil, errors.Is(err, ErrNotFound), errors.Is(err, ErrExists), errors.Is(err, ErrConflict):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return problem.New(problem.Storage, "the server's store cannot %s: %w", action, err)
}

// LostRace reports whether a write failed only because another came first.
func LostRace(err error) bool {
	return errors.Is(err, ErrConflict) || errors.Is(err, ErrExists) || errors.Is(err, ErrNotFound)
}

// damage doesn't wrap its cause, so that content that has gone missing can't be
// mistaken for the ErrNotFound of something that never was.
type damage struct {
	kind, key string
	cause     error
}

func (d *damage) Error() string {
	return fmt.Sprintf("the stored %s %q is unreadable: %v", d.kind, d.key, d.cause)
}

func damaged(kind, key string, cause error) error {
	return problem.New(problem.Storage, "%w; run flotilla-server verify", &damage{kind, key, cause})
}
