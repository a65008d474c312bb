package drift

import (
	replicav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/replica/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// nudge has a release looked at after what no mark tells of, such as an
// adoption, by the replica that holds its cluster.
func (s *Service) nudge(ref *flotillav1.ReleaseRef) {
	if !s.nudgeHere(ref) {
		s.Mesh.Tell(&replicav1.Hint{Body: &replicav1.Hint_Drift{Drift: ref}})
	}
}

func (s *Service) nudgeHere(ref *flotillav1.ReleaseRef) bool {
	m := s.monitors.of(ref.GetCluster())
	if m != nil {
		m.nudge(ref)
	}
	return m != nil
}

func (s *Service) hear(hint *replicav1.Hint) {
	if ref := hint.GetDrift(); ref != nil {
		s.nudgeHere(ref)
	}
}

// catchUp has every release looked at, as a nudge may have been lost.
func (s *Service) catchUp() {
	for _, m := range s.monitors.list() {
		m.nudge(&flotillav1.ReleaseRef{})
	}
}
