package rollout

import (
	"context"
	"slices"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/webhook"
)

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
