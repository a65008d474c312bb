package rollout

import (
	"errors"

	replicav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/replica/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
)

// errDriven says that another replica drives a rollout.
var errDriven = errors.New("another replica drives the rollout")

// claim makes this replica a rollout's driver, unless one that is present is. Two
// drivers would ask for the same operations, but one might give a cluster up as
// offline while the other began its operation.
func (s *Service) claim(record *storev1.Rollout) error {
	if s.parts.Mesh.Other(record.GetDriver()) {
		return errDriven
	}
	if live(record) {
		record.Driver = s.parts.Mesh.Self()
	}
	return nil
}

// summon has a rollout's driver look again, on whichever replica.
func (s *Service) summon(id string) {
	s.parts.Mesh.Tell(&replicav1.Hint{Body: &replicav1.Hint_Steered{Steered: id}})
	s.wake(id)
}

// moved tells a rollout's watchers, on every replica, to read it again.
func (s *Service) moved(id string) {
	s.stir()
	s.parts.Mesh.Tell(&replicav1.Hint{Body: &replicav1.Hint_Rollout{Rollout: id}})
}

func (s *Service) stir() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Service) hear(hint *replicav1.Hint) {
	switch body := hint.GetBody().(type) {
	case *replicav1.Hint_Rollout:
		s.stir()
	case *replicav1.Hint_Steered:
		s.wake(body.Steered)
	}
}

// catchUp takes over from a replica that has gone, without waiting for the next sweep.
func (s *Service) catchUp() {
	s.stir()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.tasks.Go(func() { s.sweep(s.ctx) })
	}
}
