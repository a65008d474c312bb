package rollout

import (
	"context"
	"iter"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// The indexed states of a rollout that has not ended: a live one needs a driver, and a held one does not.
const (
	stateLive = "live"
	stateHeld = "held"
)

func indexOf(record *storev1.Rollout) store.Index {
	switch state := record.GetRollout().GetState(); {
	case live(record) || len(record.GetUnannounced()) > 0:
		return store.Index{State: stateLive}
	case state == paused || state == halted:
		return store.Index{State: stateHeld}
	default:
		return store.Index{}
	}
}

// Unfinished yields the rollouts that have not ended, and some that just have.
func (s *Service) Unfinished(ctx context.Context) iter.Seq2[*flotillav1.Rollout, error] {
	return func(yield func(*flotillav1.Rollout, error) bool) {
		for _, state := range []string{stateLive, stateHeld} {
			for entry, err := range s.records.All(ctx, store.Query{Index: store.Index{State: state}}) {
				if !yield(entry.Value.GetRollout(), err) {
					return
				}
			}
		}
	}
}
