package rollout

import (
	"cmp"
	"context"
	"slices"
	"time"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
)

// verify ends a soak: the release's workloads must be ready. As one may be
// scaling just then, they get the release's timeout to show it.
func (s *step) verify(ctx context.Context) error {
	deadline := time.Now().Add(cmp.Or(s.req.Run.GetTimeout().AsDuration(), draft.DefaultTimeout))
	if deadline.Before(s.patientUntil) {
		deadline = s.patientUntil
	}
	for {
		fault := s.health(ctx)
		if fault == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return problem.New(problem.NotReady, "after the soak: %w", fault)
		}
		if err := s.pause(ctx, 2*pollInterval); err != nil {
			return err
		}
	}
}

func (s *step) health(ctx context.Context) error {
	p := s.driver.parts.Planner
	entry, err := p.Ledger.Get(ctx, s.req.Release)
	if err != nil {
		return err
	}
	workloads, err := p.Ledger.Inventory(ctx, entry.Value.GetHistory())
	if err != nil {
		return err
	}
	workloads.Items = slices.DeleteFunc(workloads.GetItems(), func(item *modulev1.Item) bool { return !manifest.IDOf(item.GetRef()).IsWorkload() })
	cluster, err := p.Clusters.Connect(ctx, s.req.Release.GetCluster())
	if err != nil {
		return err
	}
	workloads.Items = slices.DeleteFunc(workloads.GetItems(), func(item *modulev1.Item) bool { return !confine.Allows(s.mandate, item.GetRef().GetNamespace()) })
	caller := s.req.Under(s.mandate).Caller(entry.Value.GetHistory())
	live, err := cluster.Status(ctx, &modulev1.StatusRequest{Release: s.req.Release, Objects: workloads, Caller: caller}, func(*flotillav1.Event) {})
	if err != nil {
		return err
	}
	var fault error
	for _, object := range live.GetObjects() {
		switch id := manifest.IDOf(object.GetRef()); {
		case object.GetHealth() == flotillav1.Health_HEALTH_READY:
		case fault == nil && !object.GetRelated():
			fault = problem.New(problem.NotReady, "%s is not ready: %s", id, cmp.Or(object.GetMessage(), "it is missing"))
		case fault != nil && object.GetRelated():
			return problem.New(problem.NotReady, "%w; %s: %s", fault, id, object.GetMessage())
		}
	}
	return fault
}
