package proposal

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/flotilla-sh/flotilla/internal/link"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

const (
	// parallelTargets is how many releases are planned, or checked, at once.
	parallelTargets = 32
	// patience is how long one may take, so that a hung cluster can't hold up the plan.
	patience = 2 * time.Minute
	// A session that ends under a call is most often followed by another, on this
	// replica or the next. The pause lets its end reach the store.
	tries      = 3
	retryPause = 250 * time.Millisecond
)

const (
	change    = flotillav1.PlanOutcome_PLAN_OUTCOME_CHANGE
	unplanned = flotillav1.PlanOutcome_PLAN_OUTCOME_UNPLANNED
	failed    = flotillav1.PlanOutcome_PLAN_OUTCOME_FAILED
)

// target is one release in one cluster, and what planning it came to.
type target struct {
	spec    *spec
	cluster string
	mandate *storev1.Mandate

	// reach is what planning touched, and refusal why it went beyond the mandate.
	reach    []string
	refusal  error
	group    *flotillav1.PlanGroup
	planned  *storev1.Planned
	deployed int32
	remains  []string
	promise  draft.Promise
}

// Each calls f for 0 to n-1, several at a time, and returns what each returned.
// A call that takes too long, or panics, fails alone. One that fails with
// problem.Unavailable is repeated, so f must change nothing in a cluster.
func (p *Planner) Each(ctx context.Context, n int, f func(context.Context, int) error) []error {
	errs := make([]error, n)
	slots := semaphore.NewWeighted(parallelTargets)
	var calls sync.WaitGroup
	for i := range n {
		if errs[i] = slots.Acquire(ctx, 1); errs[i] != nil {
			continue
		}
		calls.Go(func() {
			defer slots.Release(1)
			defer link.Contain(p.Log, &errs[i])
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			errs[i] = f(ctx, i)
			for try := 1; try < tries && problem.Is(errs[i], problem.Unavailable); try++ {
				select {
				case <-time.After(retryPause):
					errs[i] = f(ctx, i)
				case <-ctx.Done():
				}
			}
			if errs[i] != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				errs[i] = problem.New(problem.Unavailable, "no result within %s: the cluster did not answer, or the server is busy rendering", patience)
			}
		})
	}
	calls.Wait()
	return errs
}

// propose plans every target: first those that depend on none, then those that
// depend only on these, and so on.
func (p *Planner) propose(ctx context.Context, specs []*spec) error {
	depths := map[*spec]int{}
	var rounds [][]*target
	for _, s := range specs {
		for _, need := range s.needs {
			depths[s] = max(depths[s], depths[need]+1)
		}
		if depths[s] == len(rounds) {
			rounds = append(rounds, nil)
		}
		for _, cluster := range s.clusters {
			rounds[depths[s]] = append(rounds[depths[s]], s.targets[cluster])
		}
	}
	snapshot := survey.NewSnapshot(len(specs))
	for _, round := range rounds {
		hidden := make([]secrets, len(round))
		for i, err := range p.Each(ctx, len(round), func(ctx context.Context, i int) error { return p.proposeOne(ctx, snapshot, round[i], &hidden[i]) }) {
			if problem.Is(err, problem.Storage) {
				return err
			}
			if round[i].refusal != nil {
				return round[i].refusal
			}
			if err != nil {
				round[i].group = &flotillav1.PlanGroup{Outcome: outcomeOf(err), Problem: problem.ToProto(err)}
			}
			hidden[i].hide(round[i].group)
		}
	}
	return ctx.Err()
}

// errSkipped is wrapped by the error for a release that can't be planned just now.
var errSkipped = errors.New("not planned")

func outcomeOf(err error) flotillav1.PlanOutcome {
	if errors.Is(err, errSkipped) || problem.Is(err, problem.ClusterOffline) || problem.Is(err, problem.Unavailable) {
		return unplanned
	}
	return failed
}

func (p *Planner) proposeOne(ctx context.Context, snapshot survey.Snapshot, t *target, hidden *secrets) error {
	cluster, err := p.Clusters.Connect(ctx, t.cluster)
	if err != nil {
		return err
	}
	var promised draft.Promise
	for _, need := range t.spec.needs {
		switch dependency := need.targets[t.cluster]; {
		case dependency == nil:
		case dependency.group.GetProblem() != nil:
			return problem.New(problem.Conflict, "%w, as it depends on %s, which could not be planned", errSkipped, need.name)
		default:
			promised = promised.With(dependency.promise)
		}
	}
	req := t.spec.request(t.cluster).Under(t.mandate)
	defer func() { t.reach, t.refusal = req.Gate.Touched(), req.Gate.Refusal() }()
	if len(t.spec.GetPostRendered()) > 0 && req.Chart.GetPostRendered() == nil {
		return problem.New(problem.Conflict, "%w, as the post-renderer gave no output for the cluster", errSkipped)
	}
	entry, situation, err := p.Surveyor.SurveyIn(ctx, snapshot, req.Reading(cluster), req.Release, req.Purpose())
	switch {
	case entry.Value.GetSuspension() != nil:
		return problem.New(problem.Suspended, "%w, as the release is suspended", errSkipped)
	case release.Changing(entry.Value):
		return problem.New(problem.Conflict, "%w, as the release has unfinished operations", errSkipped)
	case err != nil:
		return err
	}
	lookups := req.Gate.Lookups(cluster, situation.Inspection.GetCapabilities(), req.Caller(situation.History))
	if req.Chart.Values, err = merge(ctx, t.spec.layers, lookups, req.Release, hidden); err != nil {
		return err
	}
	req.ValuesRead = lookups.Read()
	proposal, err := p.Drafter.Propose(ctx, situation, req, promised, hidden.pointers)
	if err != nil {
		return err
	}
	t.group, t.planned, t.deployed, t.remains = proposal.Group, proposal.Planned, proposal.Deployed, proposal.Remains()
	if t.spec.needed && t.planned != nil {
		t.promise, err = proposal.Promise()
	}
	return err
}
