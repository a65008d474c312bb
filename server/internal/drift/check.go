package drift

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/conceal"
	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

const (
	checkTimeout = 2 * time.Minute
	// A user's check waits this long for a release to come to rest.
	restPatience = 10 * time.Second
	restPoll     = 200 * time.Millisecond
)

var errMoving = problem.New(problem.Conflict, "the release is being changed: ask again when that has finished")

// finding is the outcome of a comparison.
type finding struct {
	// record is the release's, with the outcome.
	record   *storev1.Release
	deployed *plan.Deployed
	diffs    []*flotillav1.ObjectDiff
	// fault is set if the revision can't be compared with what the cluster has become.
	fault error
	// leftOut counts the objects that were not compared, and partial says why.
	leftOut int
	partial error
}

// Check compares a release with its cluster now. If that can't be done, it
// returns the obstacle, and a report that words it and has what was last known.
func (s *Service) Check(ctx context.Context, ref *flotillav1.ReleaseRef) (_ *flotillav1.DriftReport, obstacle *flotillav1.Problem, _ error) {
	record, err := s.find(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	var f *finding
	cluster, err := s.Clusters.Connect(ctx, ref.GetCluster())
	if err == nil {
		f, err = s.check(ctx, cluster, ref, nil)
	}
	for deadline := time.Now().Add(restPatience); errors.Is(err, errMoving) && time.Now().Before(deadline); {
		select {
		case <-time.After(restPoll):
			f, err = s.check(ctx, cluster, ref, nil)
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	if problem.Is(err, problem.ReleaseNotFound) || problem.Is(err, problem.Storage) {
		return nil, nil, err
	}
	if err != nil {
		report, obstacle := reportOf(record), problem.ToProto(err)
		report.UncheckedBecause = obstacle.GetMessage()
		return report, obstacle, nil
	}
	report := reportOf(f.record)
	report.Objects = f.diffs
	return report, nil, nil
}

// check takes in what Helm has done, compares the release, and stores the
// outcome unless its mode is off. The mark is nil if none has caused the check.
func (s *Service) check(ctx context.Context, cluster module.Reader, ref *flotillav1.ReleaseRef, mark *modulev1.Mark) (*finding, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	situation, err := s.atRest(ctx, cluster, ref)
	if err != nil {
		return nil, err
	}
	latest := release.Latest(situation.History)
	switch summary := latest.GetSummary(); {
	case latest == nil || situation.History.GetPurged():
		return nil, release.NotFound(ref)
	case summary.GetStatus() != release.Deployed:
		return nil, problem.New(problem.Conflict, "revision %d is %s, and only a deployed one can be compared", summary.GetNumber(), helmrecord.StatusName(summary.GetStatus()))
	}
	f, err := s.compare(ctx, situation, latest)
	if err != nil {
		return nil, err
	}
	// What Helm began to write meanwhile is not drift.
	if len(f.diffs) > 0 {
		if _, err := s.atRest(ctx, cluster, ref); err != nil {
			return nil, err
		}
	}

	baseline := release.BaselineOf(latest.GetSummary())
	note := func(record *storev1.Release) error {
		if len(record.GetQueue()) > 0 || !proto.Equal(record.GetFence(), situation.Fence) || !release.Stands(record.GetHistory(), baseline) {
			return errMoving
		}
		record.Drift = f.outcome(cmp.Or(release.Drift(record), &storev1.Drift{Baseline: baseline}), mark)
		return nil
	}
	if modeOf(latest.GetSummary()) != flotillav1.DriftMode_DRIFT_MODE_OFF {
		if f.record, err = s.Ledger.Update(ctx, ref, note); err == nil {
			err = s.announce(ctx, f.record)
		}
	} else if f.record, err = s.find(ctx, ref); err == nil {
		err = note(f.record)
	}
	return f, err
}

// atRest surveys a release that nobody is changing, and stores what Helm has done to it.
func (s *Service) atRest(ctx context.Context, cluster module.Reader, ref *flotillav1.ReleaseRef) (*survey.Situation, error) {
	entry, situation, err := s.Surveyor.SurveyNow(ctx, cluster, ref, survey.ToChange)
	switch {
	case len(entry.Value.GetQueue()) > 0:
		return nil, errMoving
	case err != nil:
		return nil, err
	case situation.Doubt != nil:
		return nil, problem.FromProto(situation.Doubt)
	}
	if kept, err := s.Surveyor.Keep(ctx, entry, situation); !kept {
		return nil, cmp.Or(err, errMoving)
	}
	return situation, nil
}

func (s *Service) compare(ctx context.Context, situation *survey.Situation, latest *storev1.Revision) (*finding, error) {
	content, err := s.Ledger.Content(ctx, latest)
	if err != nil {
		return nil, err
	}
	inventory, err := s.Ledger.Inventory(ctx, situation.History)
	if err != nil {
		return nil, err
	}
	secrets, err := conceal.Of(content)
	if err != nil {
		return nil, err
	}
	f := &finding{}
	in := plan.Input{Release: situation.Ref, Content: content, Capabilities: situation.Inspection.GetCapabilities()}
	if f.deployed, f.fault = plan.Expect(in, latest.GetSummary().GetDrift()); f.fault != nil {
		return f, nil //nolint:nilerr // The fault is the finding.
	}
	if err := s.confine(ctx, f, situation, latest); err != nil {
		return nil, err
	}
	result, err := situation.Cluster.DryRun(ctx, &modulev1.Command{
		Release: situation.Ref, Caller: confine.Author(latest), Revision: latest.GetSummary(), Inventory: inventory,
		// With no Check step, a missing namespace shows as missing objects.
		Plan:    &modulev1.Plan{Steps: []*modulev1.Step{{Work: &modulev1.Step_Apply{Apply: &modulev1.Apply{Objects: f.deployed.Objects}}}}},
		Options: &flotillav1.ApplyOptions{TakeOwnership: true, SkipValidation: true},
		Hold:    f.deployed.Ignore, Compare: &modulev1.Compare{Drift: true, Ignore: f.deployed.Ignore},
	})
	if fault := result.GetProblem(); fault != nil {
		fault.Message = secrets.Mask(fault.GetMessage())
	}
	secrets.Hide(result.GetDiffs())
	f.fault = problem.FromProto(result.GetProblem())
	f.diffs = slices.DeleteFunc(result.GetDiffs(), func(diff *flotillav1.ObjectDiff) bool {
		return diff.GetAction() == flotillav1.Action_ACTION_CREATED && f.deployed.Expiring[manifest.IDOf(diff.GetRef())]
	})
	f.partial = f.shortfall(latest)
	return f, err
}

// outcome returns what is known of a revision, brought up to date.
func (f *finding) outcome(known *storev1.Drift, mark *modulev1.Mark) *storev1.Drift {
	now, since := timestamppb.Now(), known.GetSummary().GetSince()
	known.Objects, known.Summary, known.UncheckedBecause = abridge(f.diffs), nil, cut(problem.ToProto(cmp.Or(f.fault, f.partial)).GetMessage())
	if len(f.diffs) > 0 {
		known.Summary = &flotillav1.DriftSummary{Objects: int32(len(f.diffs)), Since: cmp.Or(since, now), Checked: now}
	}
	if mark != nil {
		known.Mark = mark.GetDrift()
	}
	return known
}
