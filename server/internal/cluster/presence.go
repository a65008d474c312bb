package cluster

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	presenceKey      = "server"
	presenceInterval = 30 * time.Second
	// returnGrace is twice the longest pause of an agent with default flags.
	returnGrace = 10 * time.Second
)

func (r *Registry) readPresence(ctx context.Context) error {
	entry, err := r.presence.Get(ctx, presenceKey)
	if errors.Is(err, store.ErrNotFound) {
		entry, err = r.presence.Create(ctx, presenceKey, &storev1.Presence{})
	}
	r.lastRun, r.opened = entry.Value.GetAlive().AsTime(), time.Now()
	return err
}

// leftOver reports whether a record's session ended with the server's previous run.
func (r *Registry) leftOver(record *storev1.Cluster) bool {
	return record.GetConnected() && record.GetSummary().GetLastSeen().AsTime().Before(r.opened)
}

func (r *Registry) lastSeenBefore(record *storev1.Cluster) time.Time {
	if seen := record.GetSummary().GetLastSeen().AsTime(); seen.After(r.lastRun) {
		return seen
	}
	return r.lastRun
}

// keepPresence renews one record in place of one for each heartbeat of each
// agent. It first settles the records that rely on the previous run's.
func (r *Registry) keepPresence() {
	<-r.returning.Done()
	for settled := false; r.ctx.Err() == nil; {
		var err error
		if !settled {
			err = r.settle(r.ctx)
			settled = err == nil
		}
		if settled {
			_, err = r.presence.Update(r.ctx, presenceKey, func(presence *storev1.Presence) error {
				presence.Alive = timestamppb.Now()
				return nil
			})
		}
		if err != nil && r.ctx.Err() == nil {
			r.log.Warn("could not record when clusters were last seen", "error", err)
		}
		select {
		case <-time.After(presenceInterval):
		case <-r.ctx.Done():
		}
	}
}

// settle records the end of the previous run's sessions.
func (r *Registry) settle(ctx context.Context) error {
	for entry, err := range r.records.All(ctx, store.Query{}) {
		if err != nil {
			return err
		}
		if !r.leftOver(entry.Value) {
			continue
		}
		_, err := r.records.Update(ctx, entry.Key, func(record *storev1.Cluster) error {
			if r.leftOver(record) {
				record.Summary.LastSeen, record.Connected = timestamppb.New(r.lastSeenBefore(record)), false
			}
			return nil
		})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}
