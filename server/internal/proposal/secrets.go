package proposal

import (
	"github.com/flotilla-sh/flotilla/internal/conceal"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// secrets is the values that were read from Secrets for a release in one cluster.
type secrets struct {
	values   conceal.Secrets
	pointers []string
}

func (s *secrets) add(read map[string]any) {
	s.values.Add(read)
	s.pointers = append(s.pointers, conceal.Pointers(read)...)
}

// hide removes the secrets from all that a plan shows of a group.
func (s *secrets) hide(group *flotillav1.PlanGroup) {
	s.values.Hide(group.GetObjects())
	for i, warning := range group.GetWarnings() {
		group.Warnings[i] = s.values.Mask(warning)
	}
	if fault := group.GetProblem(); fault != nil {
		fault.Message = s.values.Mask(fault.GetMessage())
	}
}
