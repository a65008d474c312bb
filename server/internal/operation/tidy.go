package operation

import (
	"context"
	"errors"
	"time"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	tidyInterval = 30 * time.Minute
	// grace is far more than the time from storing anything to referring to it.
	// It is also how long an uploaded chart stays after its last use.
	grace = 6 * time.Hour
)

// tidy removes old operations, and content that nothing refers to.
func (e *Engine) tidy(ctx context.Context) {
	e.complain(ctx, "removing old operations", errors.Join(e.forgetFinished(ctx), e.forgetUnaccepted(ctx)))
	removed, err := e.parts.Ledger.Collect(ctx, grace)
	e.complain(ctx, "removing unused content", err)
	if removed > 0 {
		e.parts.Log.Info("removed unused content", "blobs", removed)
	}
}

func (e *Engine) forgetFinished(ctx context.Context) error {
	cutoff := time.Now().Add(-e.settings.Retention)
	for entry, err := range e.archive.byTime.All(ctx, store.Query{After: paging.NewestFirst(cutoff, "")}) {
		if err != nil {
			return err
		}
		if entry.Value.GetFinished().AsTime().After(cutoff) {
			continue
		}
		record, err := e.archive.byID.Get(ctx, entry.Value.GetId())
		if err == nil && final(record.Value.GetOperation()) {
			err = e.archive.byID.Delete(ctx, record)
		}
		if err == nil || errors.Is(err, store.ErrNotFound) {
			err = e.archive.byTime.Delete(ctx, entry)
		}
		if err != nil && !store.LostRace(err) {
			return err
		}
	}
	return nil
}

// forgetUnaccepted removes the records of requests that never reached a queue.
func (e *Engine) forgetUnaccepted(ctx context.Context) error {
	for entry, err := range e.archive.byID.All(ctx, store.Query{Index: store.Index{State: stateOpen}}) {
		if err != nil {
			return err
		}
		if time.Since(entry.Value.GetOperation().GetAccepted().AsTime()) < e.settings.Retention {
			continue
		}
		if _, err := e.Get(ctx, entry.Key); !problem.Is(err, problem.NotFound) {
			continue
		}
		if err := e.archive.byID.Delete(ctx, entry); err != nil && !store.LostRace(err) {
			return err
		}
	}
	return nil
}
