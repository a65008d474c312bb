package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/tracing"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/store"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// maxListed is how many causes a refusal spells out.
const maxListed = 10

// PlanOf returns the ID of a rollout's plan.
func PlanOf(id string) string { return "p-" + strings.TrimPrefix(id, "r-") }

// idFor gives a plan's one rollout the plan's own suffix.
func idFor(planID string) string { return "r-" + strings.TrimPrefix(planID, "p-") }

// Apply checks every cluster of a plan, and then starts its rollout.
func (s *Service) Apply(ctx context.Context, commission *storev1.Commission, req *flotillav1.ApplyPlanRequest) (*flotillav1.Rollout, error) {
	planID, actor := req.GetPlanId(), commission.GetUser()
	script, expires, err := s.parts.Planner.Script(ctx, planID)
	if err != nil {
		return nil, err
	}
	if existing, err := s.join(ctx, req); !problem.Is(err, problem.NotFound) {
		return existing, err
	}
	switch {
	case time.Now().After(expires):
		return nil, problem.New(problem.Stale, "plan %s is stale: it expired at %s; make a new one", planID, expires.Format(time.RFC3339))
	case script.GetFailures() > 0:
		return nil, problem.New(problem.Conflict, "plan %s can't be applied, as planning failed for %d of its releases and clusters: put those right or leave them out, and make a new one",
			planID, script.GetFailures())
	case req.GetDeferFor().AsDuration() < 0:
		return nil, problem.New(problem.Invalid, "the time for which to defer must not be negative")
	}

	record := newRecord(idFor(planID), planID, actor, script)
	record.IdempotencyKey, record.Epoch, record.Commission = req.GetIdempotencyKey(), s.parts.Store.Epoch(), commission
	if req.GetDeferFor() != nil {
		record.DeferFor = req.GetDeferFor()
	}
	if refusal := s.check(ctx, newBoard(record, script)); refusal != nil {
		// Another call may have started the rollout meanwhile, and so made the plan look stale.
		if existing, err := s.join(ctx, req); !problem.Is(err, problem.NotFound) {
			return existing, err
		}
		return nil, refusal
	}
	b := newBoard(record, script)
	b.Started, b.Updated = timestamppb.New(b.now), timestamppb.New(b.now)
	b.schedule(nil)
	record.Traceparent = tracing.Parent(ctx)
	s.note(record, flotillav1.RolloutState_ROLLOUT_STATE_UNSPECIFIED)
	if _, err := s.records.Create(ctx, b.GetId(), record); errors.Is(err, store.ErrExists) {
		return s.join(ctx, req)
	} else if err != nil {
		return nil, err
	}
	s.parts.Log.Info("rollout started", "rollout", b.GetId(), "actor", actor, "releases", len(b.targets))
	s.wake(b.GetId())
	return b.Rollout, nil
}

// join returns the plan's rollout, if it has one that the request may take for its own.
func (s *Service) join(ctx context.Context, req *flotillav1.ApplyPlanRequest) (*flotillav1.Rollout, error) {
	entry, err := s.get(ctx, idFor(req.GetPlanId()))
	if err != nil {
		return nil, err
	}
	existing := entry.Value.GetRollout()
	repeated := req.GetIdempotencyKey() != "" && req.GetIdempotencyKey() == entry.Value.GetIdempotencyKey()
	if existing.GetState() >= succeeded && !repeated {
		return nil, problem.New(problem.Stale, "plan %s is stale: it has been applied, as rollout %s; make a new one", req.GetPlanId(), existing.GetId())
	}
	return existing, nil
}

// check refuses a rollout that is stale anywhere, or that would be sure to halt.
func (s *Service) check(ctx context.Context, b *board) error {
	var stale, offline, others []string
	reason, snapshot := problem.Conflict, survey.NewSnapshot(len(b.script.GetReleases()))
	for i, err := range s.parts.Planner.Each(ctx, len(b.targets), func(ctx context.Context, i int) error { return s.checkOne(ctx, snapshot, b, b.targets[i]) }) {
		switch {
		case err == nil:
		case problem.Is(err, problem.Stale):
			stale = append(stale, err.Error())
		case problem.Is(err, problem.ClusterOffline):
			offline = append(offline, b.targets[i].line.GetCluster())
		default:
			others, reason = append(others, fmt.Sprintf("%s: %s", b.targets[i].line.GetCluster(), err)), problem.ReasonOf(err)
		}
	}
	offline = slices.Compact(offline)
	switch {
	case len(stale) > 0:
		return problem.New(problem.Stale, "plan %s is stale, and nothing was changed; make a new one:%s", b.GetPlanId(), listed(stale))
	case len(others) > 0:
		return problem.New(reason, "plan %s could not be checked everywhere, and nothing was changed:%s", b.GetPlanId(), listed(others))
	case len(offline) > int(b.GetFailureBudget()) && b.record.GetDeferFor().AsDuration() == 0:
		return problem.New(problem.ClusterOffline, "more clusters of plan %s are offline than its failure budget allows, and nothing was changed; apply it with --offline=defer, or make a new one:%s",
			b.GetPlanId(), listed(offline))
	}
	return nil
}

func (s *Service) checkOne(ctx context.Context, snapshot survey.Snapshot, b *board, t *target) error {
	p := s.parts.Planner
	cluster, err := p.Clusters.Connect(ctx, t.line.GetCluster())
	if problem.Is(err, problem.ClusterNotFound) {
		return problem.New(problem.Stale, "cluster %s has been removed since the plan", t.line.GetCluster())
	}
	if err != nil {
		return err
	}
	req := b.request(t, applying).Under(b.mandate(t))
	entry, situation, err := p.Surveyor.SurveyIn(ctx, snapshot, req.Reading(cluster), req.Release, req.Purpose())
	switch {
	case entry.Value.GetSuspension() != nil:
		return problem.New(problem.Stale, "%s has been suspended since the plan", release.Name(req.Release))
	case release.Changing(entry.Value):
		return problem.New(problem.Stale, "%s is being changed by operation %s", release.Name(req.Release), entry.Value.GetQueue()[0].GetOperation().GetId())
	case problem.Is(err, problem.Exists), problem.Is(err, problem.Conflict):
		return problem.New(problem.Stale, "%w", err)
	case err != nil:
		return err
	}
	return p.Drafter.Recheck(ctx, situation, req)
}

func listed(causes []string) string {
	if more := len(causes) - maxListed; more > 0 {
		causes = append(causes[:maxListed], fmt.Sprintf("and %d more", more))
	}
	return "\n  " + strings.Join(causes, "\n  ")
}
