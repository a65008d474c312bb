package rollout

import (
	"context"
	"iter"
	"slices"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
	"github.com/flotilla-sh/flotilla/server/internal/webhook"
)

// stateHeld is the indexed state of a rollout that has not ended, and needs no driver.
const stateHeld = "held"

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

// note keeps the webhook for a change of state in the record itself, so that the
// two are stored together or not at all.
func (s *Service) note(record *storev1.Rollout, before flotillav1.RolloutState) {
	if !s.parts.Observer.Notifying() || record.GetRollout().GetState() == before {
		return
	}
	if n := webhook.OfRollout(record.GetRollout()); n != nil {
		record.Unannounced = append(record.Unannounced, n)
	}
}

// announce moves a record's webhooks to the outbox.
func (s *Service) announce(ctx context.Context, record *storev1.Rollout) error {
	moved := map[string]bool{}
	for _, n := range record.GetUnannounced() {
		if err := s.parts.Observer.Notify(ctx, n); err != nil {
			return err
		}
		moved[n.GetId()] = true
	}
	if len(moved) == 0 {
		return nil
	}
	_, err := s.records.Update(ctx, record.GetRollout().GetId(), func(record *storev1.Rollout) error {
		record.Unannounced = slices.DeleteFunc(record.GetUnannounced(), func(n *storev1.Notification) bool { return moved[n.GetId()] })
		return nil
	})
	return err
}
