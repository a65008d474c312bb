package proposal

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestOnlyATargetThatLostItsSessionIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost, offline := problem.New(problem.Unavailable, "lost"), problem.New(problem.ClusterOffline, "offline")
		answers := [][]error{{lost, nil}, {offline}, {lost, offline}, {lost, lost, lost}}
		errs := new(Planner).Each(t.Context(), len(answers), func(_ context.Context, i int) (err error) {
			err, answers[i] = answers[i][0], answers[i][1:]
			return err
		})
		if !slices.Equal(errs, []error{nil, offline, offline, lost}) || len(slices.Concat(answers...)) > 0 {
			t.Errorf("got %v, and %v were not asked for", errs, answers)
		}
	})
}
