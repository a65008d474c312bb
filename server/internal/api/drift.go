package api

import (
	"context"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/drift"
)

// Drift serves flotilla.v1.DriftService.
type Drift struct {
	flotillav1.UnimplementedDriftServiceServer
	Service *drift.Service
}

// CheckDrift compares a release with its cluster.
func (s *Drift) CheckDrift(ctx context.Context, req *flotillav1.CheckDriftRequest) (*flotillav1.CheckDriftResponse, error) {
	report, obstacle, err := s.Service.Check(ctx, req.GetRelease())
	if err != nil {
		return nil, err
	}
	reach, err := latestReach(ctx, s.Service.Ledger, req.GetRelease())
	withholdDrift(access.Of(ctx), report, obstacle, reach)
	return &flotillav1.CheckDriftResponse{Report: report}, err
}

// ListDrift returns the stored reports.
func (s *Drift) ListDrift(ctx context.Context, req *flotillav1.ListDriftRequest) (*flotillav1.ListDriftResponse, error) {
	rights := access.Of(ctx)
	if err := narrowed(rights, req.GetCluster()); err != nil {
		return nil, err
	}
	page, err := s.Service.List(ctx, req, rights.Views)
	if err != nil {
		return nil, err
	}
	for _, report := range page.GetReports() {
		reach, err := latestReach(ctx, s.Service.Ledger, report.GetRelease())
		if err != nil {
			return nil, err
		}
		withholdDrift(rights, report, nil, reach)
	}
	return page, nil
}

// SuspendRelease holds a release as it is.
func (s *Drift) SuspendRelease(ctx context.Context, req *flotillav1.SuspendReleaseRequest) (*flotillav1.SuspendReleaseResponse, error) {
	if err := mayHold(ctx, s.Service.Ledger, req.GetRelease()); err != nil {
		return nil, err
	}
	suspension, err := s.Service.Suspend(ctx, access.Of(ctx).Name(), req.GetRelease(), req.GetReason())
	return &flotillav1.SuspendReleaseResponse{Suspension: suspension}, err
}

// ResumeRelease ends a suspension.
func (s *Drift) ResumeRelease(ctx context.Context, req *flotillav1.ResumeReleaseRequest) (*flotillav1.ResumeReleaseResponse, error) {
	if err := mayHold(ctx, s.Service.Ledger, req.GetRelease()); err != nil {
		return nil, err
	}
	suspension, err := s.Service.Resume(ctx, access.Of(ctx).Name(), req.GetRelease())
	return &flotillav1.ResumeReleaseResponse{Suspension: suspension}, err
}
