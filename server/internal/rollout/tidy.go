package rollout

import (
	"context"
	"errors"
	"time"

	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	tidyInterval = time.Hour
	// expiredFor is how long an unused plan is kept after it expires, to say so.
	expiredFor = 24 * time.Hour
)

// tidy removes old rollouts, and then the expired plans that have none.
func (s *Service) tidy(ctx context.Context) {
	plans := s.parts.Planner.Ledger.Plans()
	for plan, err := range plans.All(ctx, store.Query{}) {
		if err == nil && time.Since(plan.Value.GetExpires().AsTime()) > expiredFor {
			var gone bool
			if gone, err = s.forget(ctx, idFor(plan.Key)); gone {
				err = plans.Delete(ctx, plan)
			}
		}
		// A lost race is another replica's tidying, or a rollout that moved on.
		if !store.LostRace(err) {
			s.complain("removing old plans", err)
		}
	}
}

// forget removes a rollout if it is old, and reports whether it is gone.
func (s *Service) forget(ctx context.Context, id string) (bool, error) {
	entry, err := s.records.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	if err != nil || live(entry.Value) || time.Since(entry.Value.GetRollout().GetUpdated().AsTime()) < s.parts.Retention {
		return false, err
	}
	err = s.records.Delete(ctx, entry)
	return err == nil, err
}
