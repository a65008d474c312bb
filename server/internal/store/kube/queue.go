package kube

import (
	"context"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// callsAtOnce keeps the API server busy. Sent all at once, a thousand calls would
// instead slow each other past their timeout, and leave their outcome unknown.
const callsAtOnce = 32

// queued has calls wait for their turn before their timeout starts.
type queued struct{ records records }

func inTurn[T any](ctx context.Context, q queued, call func() (T, error)) (none T, err error) {
	select {
	case q.records.turns <- struct{}{}:
		defer func() { <-q.records.turns }()
		return call()
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (q queued) Get(ctx context.Context, kind, key string) (driver.Record, error) {
	return inTurn(ctx, q, func() (driver.Record, error) { return q.records.Get(ctx, kind, key) })
}

func (q queued) Create(ctx context.Context, kind string, record driver.Record) (driver.Version, error) {
	return inTurn(ctx, q, func() (driver.Version, error) { return q.records.Create(ctx, kind, record) })
}

func (q queued) Swap(ctx context.Context, kind string, record driver.Record) (driver.Version, error) {
	return inTurn(ctx, q, func() (driver.Version, error) { return q.records.Swap(ctx, kind, record) })
}

func (q queued) Delete(ctx context.Context, kind, key string, version driver.Version) error {
	_, err := inTurn(ctx, q, func() (struct{}, error) { return struct{}{}, q.records.Delete(ctx, kind, key, version) })
	return err
}

func (q queued) List(ctx context.Context, kind string, query driver.Query) ([]driver.Record, error) {
	return inTurn(ctx, q, func() ([]driver.Record, error) { return q.records.List(ctx, kind, query) })
}

func (q queued) Kinds(ctx context.Context) ([]string, error) {
	return inTurn(ctx, q, func() ([]string, error) { return q.records.Kinds(ctx) })
}
