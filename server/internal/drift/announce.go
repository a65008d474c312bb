package drift

import (
	"context"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/webhook"
)

// announce tells of a release's stored drift, unless that has been done.
func (s *Service) announce(ctx context.Context, record *storev1.Release) error {
	known := release.Drift(record)
	drift := known.GetSummary()
	if m := s.monitors.of(record.GetRef().GetCluster()); m != nil {
		m.setDrifted(key{record.GetRef().GetNamespace(), record.GetRef().GetName()}, drift != nil)
	}
	if drift == nil || proto.Equal(known.GetAnnounced(), drift.GetSince()) {
		return nil
	}
	if err := s.Observer.Notify(ctx, webhook.OfDrift(record.GetRef(), release.Latest(record.GetHistory()).GetSummary(), drift)); err != nil {
		return err
	}
	_, err := s.Ledger.Update(ctx, record.GetRef(), func(record *storev1.Release) error {
		if known := release.Drift(record); known != nil {
			known.Announced = drift.GetSince()
		}
		return nil
	})
	if err == nil {
		s.Observer.Drifted()
	}
	return err
}

func (m *monitor) setDrifted(k key, drifted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if drifted {
		m.drifted[k] = true
	} else {
		delete(m.drifted, k)
	}
}

// Drifted returns how many releases are known to have drifted, in the clusters
// that this server watches. It reads nothing from the store.
func (s *Service) Drifted() (releases int) {
	for _, m := range s.monitors.list() {
		m.mu.Lock()
		releases += len(m.drifted)
		m.mu.Unlock()
	}
	return releases
}
