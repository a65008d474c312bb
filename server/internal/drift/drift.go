// Package drift confirms, records and corrects the changes that others make to
// releases' objects, and suspends releases.
//
// A cluster's marks say only that a release's objects may have changed. A diff
// by dry run says whether they have, and its outcome is kept in the release's
// record with the mark, so that the same state is not compared twice.
package drift

import (
	"context"
	"unicode/utf8"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/feature"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/observe"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

const (
	// concurrentChecks bounds the comparisons that marks cause, in the whole fleet.
	concurrentChecks = 16
	maxReason        = 1024
)

// Parts are what a Service works with.
type Parts struct {
	Ledger   *release.Ledger
	Surveyor *survey.Surveyor
	Engine   *operation.Engine
	Clusters operation.Clusters
	Gates    feature.Gates
	// Mesh is nil without replicas.
	Mesh *replica.Mesh
	Log  hclog.Logger
	// Observer may be nil.
	Observer *observe.Observer
}

// Service is safe for concurrent use. What it runs ends with the clusters' sessions.
type Service struct {
	Parts
	slots    chan struct{}
	monitors monitors
}

// Start returns a service that follows every cluster that connects.
func Start(parts Parts) *Service {
	s := &Service{Parts: parts, slots: make(chan struct{}, concurrentChecks), monitors: monitors{byName: map[string]*monitor{}}}
	parts.Ledger.OnRest(s.nudge)
	parts.Clusters.OnConnect(s.follow)
	parts.Mesh.OnHint(s.hear)
	parts.Mesh.OnLapse(s.catchUp)
	return s
}

// find returns the record of a release that has a revision.
func (s *Service) find(ctx context.Context, ref *flotillav1.ReleaseRef) (*storev1.Release, error) {
	if err := draft.CheckRef(ref); err != nil {
		return nil, err
	}
	entry, err := s.Ledger.Get(ctx, ref)
	if err != nil || len(entry.Value.GetHistory().GetRevisions()) > 0 {
		return entry.Value, err
	}
	if _, err := s.Clusters.Connect(ctx, ref.GetCluster()); problem.Is(err, problem.ClusterNotFound) {
		return nil, err
	}
	return entry.Value, release.NotFound(ref)
}

// Suspend holds a release, and returns the suspension that stands.
func (s *Service) Suspend(ctx context.Context, actor string, ref *flotillav1.ReleaseRef, reason string) (*flotillav1.Suspension, error) {
	if utf8.RuneCountInString(reason) > maxReason {
		return nil, problem.New(problem.Limit, "the reason is over the limit of %d characters", maxReason)
	}
	if _, err := s.find(ctx, ref); err != nil {
		return nil, err
	}
	suspension, err := s.Engine.Suspend(ctx, ref, &flotillav1.Suspension{Actor: actor, Since: timestamppb.Now(), Reason: reason})
	if err == nil {
		s.Log.Info("release suspended", "release", release.Key(ref), "actor", actor)
	}
	return suspension, err
}

// Resume ends a release's suspension and returns it, or nil if it had none.
func (s *Service) Resume(ctx context.Context, actor string, ref *flotillav1.ReleaseRef) (ended *flotillav1.Suspension, err error) {
	// A suspension outlives an uninstall that had begun.
	if record, err := s.find(ctx, ref); record.GetSuspension() == nil {
		return nil, err
	}
	_, err = s.Ledger.Update(ctx, ref, func(record *storev1.Release) error {
		ended, record.Suspension = record.GetSuspension(), nil
		if drift := record.GetDrift(); drift != nil {
			drift.Corrections, drift.Corrected = 0, nil
		}
		return nil
	})
	if err == nil {
		s.nudge(ref)
		s.Log.Info("release resumed", "release", release.Key(ref), "actor", actor)
	}
	return ended, err
}
