package operation

import (
	"context"
	"time"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	// gatherTime lets events that come close together share a message.
	gatherTime = 25 * time.Millisecond
	// pollInterval bounds the delay in seeing a change that another server made.
	pollInterval = 2 * time.Second
)

// Get returns an operation, or problem.NotFound.
func (e *Engine) Get(ctx context.Context, id string) (*flotillav1.Operation, error) {
	stored, err := e.archive.get(ctx, id)
	if err != nil || final(stored) {
		return stored, err
	}
	return e.getOf(ctx, stored.GetRelease(), id)
}

// getOf is Get for one who knows the release, and saves a read if the operation is still there.
func (e *Engine) getOf(ctx context.Context, ref *flotillav1.ReleaseRef, id string) (*flotillav1.Operation, error) {
	entry, err := e.parts.Ledger.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	if operation := within(entry.Value, id); operation != nil {
		return operation, nil
	}
	// It has been settled meanwhile, or it was never accepted.
	if stored, err := e.archive.get(ctx, id); err != nil || final(stored) {
		return stored, err
	}
	return nil, notFound(id)
}

// Watch sends an operation, and then its events and changes until it has finished.
func (e *Engine) Watch(ctx context.Context, id string, send func(*flotillav1.OperationUpdate) error) error {
	feed := e.feeds.join(id)
	defer e.feeds.leave(feed)
	return e.follow(ctx, feed, send)
}

func (e *Engine) follow(ctx context.Context, feed *feed, send func(*flotillav1.OperationUpdate) error) error {
	w := &watcher{feed: feed, send: send}
	get := func(ctx context.Context, id string) (*flotillav1.Operation, error) {
		if w.last == nil {
			return e.Get(ctx, id)
		}
		return e.getOf(ctx, w.last.GetRelease(), id)
	}
	for {
		stopping := e.alive.Err() != nil
		_, touched := feed.signals()
		operation, err := get(ctx, feed.id)
		if err != nil {
			return err
		}
		if err := w.report(operation); err != nil || final(operation) {
			return err
		}
		if stopping {
			return errShuttingDown
		}
		if err := w.relay(ctx, touched, e.alive.Done()); err != nil {
			return err
		}
	}
}

// watcher is one client's place in a feed.
type watcher struct {
	feed     *feed
	send     func(*flotillav1.OperationUpdate) error
	position int
	last     *flotillav1.Operation
}

// report sends the events that are due and, if its state has changed, the operation.
func (w *watcher) report(operation *flotillav1.Operation) error {
	first := w.last == nil
	if !first && operation.GetState() == w.last.GetState() && operation.GetWaitingFor() == w.last.GetWaitingFor() {
		operation = nil
	}
	for {
		update := &flotillav1.OperationUpdate{}
		var more bool
		update.Events, w.position, more = w.feed.since(w.position)
		if operation != nil && (!more || first && !final(operation)) {
			update.Operation, w.last, operation = operation, operation, nil
		}
		if update.GetOperation() != nil || len(update.GetEvents()) > 0 {
			if err := w.send(update); err != nil {
				return err
			}
		}
		if !more {
			return nil
		}
	}
}

// relay sends events until the operation is to be read again.
func (w *watcher) relay(ctx context.Context, touched, stop <-chan struct{}) error {
	poll := time.After(pollInterval)
	for {
		published, _ := w.feed.signals()
		if err := w.report(w.last); err != nil {
			return err
		}
		for gathered := (<-chan time.Time)(nil); published != nil || gathered != nil; {
			select {
			case <-published:
				published, gathered = nil, time.After(gatherTime)
			case <-gathered:
				gathered = nil
			case <-touched:
				return nil
			case <-poll:
				return nil
			case <-stop:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}
