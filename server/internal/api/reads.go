package api

import (
	"cmp"
	"context"
	"errors"
	"time"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// A read waits this long for the cluster, and then answers from the store alone.
const (
	surveyPatience = 3 * time.Second
	statusPatience = 30 * time.Second
)

// view is a release as a read sees it.
type view struct {
	record *storev1.Release
	// situation is nil if the cluster could not be inspected.
	situation *survey.Situation
	// trouble is why the record may be behind the cluster.
	trouble error
}

// look returns a release with what Helm has added to it, as far as its cluster can be asked.
func (s *Releases) look(ctx context.Context, ref *flotillav1.ReleaseRef, patience time.Duration) (*view, error) {
	if err := draft.CheckRef(ref); err != nil {
		return nil, err
	}
	v := &view{}
	v.situation, v.trouble = s.refresh(ctx, ref, patience)
	entry, err := s.Ledger.Get(ctx, ref)
	if v.record = entry.Value; err != nil {
		return nil, err
	}
	h := v.record.GetHistory()
	if errors.Is(v.trouble, survey.ErrUnadopted) {
		return nil, problem.New(problem.ReleaseNotFound, "%w", v.trouble)
	}
	if len(h.GetRevisions()) == 0 && problem.Is(v.trouble, problem.ClusterNotFound) {
		return nil, v.trouble
	}
	return v, nil
}

func (s *Releases) refresh(ctx context.Context, ref *flotillav1.ReleaseRef, patience time.Duration) (*survey.Situation, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	target, err := s.Clusters.Connect(ctx, ref.GetCluster())
	if err != nil {
		return nil, err
	}
	entry, situation, err := s.Surveyor.SurveyNow(ctx, target, ref, survey.ToChange)
	if len(entry.Value.GetQueue()) > 0 && situation != nil {
		// The record and the cluster are both on the move, and an operation will compare them.
		return situation, nil
	}
	if err != nil {
		return situation, err
	}
	_, err = s.Surveyor.Keep(ctx, entry, situation)
	return situation, cmp.Or(err, problem.FromProto(situation.Doubt))
}

func (s *Releases) revision(ctx context.Context, ref *flotillav1.ReleaseRef, number int32, patience time.Duration) (*view, *storev1.Revision, *flotillav1.RevisionContent, error) {
	v, err := s.look(ctx, ref, patience)
	if err != nil {
		return nil, nil, nil, err
	}
	revision, err := release.Find(ref, v.record.GetHistory(), number)
	if err != nil {
		return nil, nil, nil, err
	}
	content, err := s.Ledger.Content(ctx, revision)
	return v, revision, content, err
}

// GetReleaseHistory returns a release's revisions.
func (s *Releases) GetReleaseHistory(ctx context.Context, req *flotillav1.GetReleaseHistoryRequest) (*flotillav1.GetReleaseHistoryResponse, error) {
	v, err := s.look(ctx, req.GetRelease(), surveyPatience)
	if err != nil {
		return nil, err
	}
	revisions := v.record.GetHistory().GetRevisions()
	if len(revisions) == 0 {
		return nil, release.NotFound(req.GetRelease())
	}
	if limit := int(req.GetMax()); limit > 0 {
		revisions = revisions[max(0, len(revisions)-limit):]
	}
	history := &flotillav1.GetReleaseHistoryResponse{}
	for _, revision := range revisions {
		withholdRevision(access.Of(ctx), revision.GetSummary())
		history.Revisions = append(history.Revisions, revision.GetSummary())
	}
	return history, nil
}

// GetReleaseContent returns what a revision was rendered from and to.
func (s *Releases) GetReleaseContent(ctx context.Context, req *flotillav1.GetReleaseContentRequest) (*flotillav1.GetReleaseContentResponse, error) {
	_, revision, content, err := s.revision(ctx, req.GetRelease(), req.GetRevision(), surveyPatience)
	if err == nil {
		err = access.Of(ctx).NeedReach(access.Deployer, req.GetRelease(), confine.Reach(revision))
	}
	if err == nil && req.GetChartFiles() {
		content.ChartFiles, err = s.Ledger.ChartFiles(ctx, revision)
	}
	return &flotillav1.GetReleaseContentResponse{Revision: revision.GetSummary(), Content: content}, err
}
