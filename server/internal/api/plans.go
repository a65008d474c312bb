package api

import (
	"context"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/proposal"
)

// Plans serves flotilla.v1.PlanService.
type Plans struct {
	flotillav1.UnimplementedPlanServiceServer
	Planner *proposal.Planner
	Uploads *access.Uploads
}

// CreatePlan works out and saves a plan.
func (s *Plans) CreatePlan(ctx context.Context, req *flotillav1.CreatePlanRequest) (*flotillav1.CreatePlanResponse, error) {
	rights := access.Of(ctx)
	for _, spec := range req.GetReleases() {
		for _, cluster := range spec.GetTargets().GetClusters() {
			if err := rights.Enter(cluster); err != nil {
				return nil, err
			}
		}
		if err := s.Uploads.Check(ctx, rights, proposal.Uploads(spec)...); err != nil {
			return nil, err
		}
	}
	plan, err := s.Planner.Create(ctx, rights, req)
	return &flotillav1.CreatePlanResponse{Plan: plan}, err
}

// GetPlan returns a saved plan.
func (s *Plans) GetPlan(ctx context.Context, req *flotillav1.GetPlanRequest) (*flotillav1.GetPlanResponse, error) {
	if _, err := spanned(ctx, s.Planner, access.Deployer, req.GetId(), "plan", req.GetId()); err != nil {
		return nil, err
	}
	plan, err := s.Planner.Get(ctx, req.GetId())
	return &flotillav1.GetPlanResponse{Plan: plan}, err
}

// spanned fails unless the caller has a role on all of a plan, and returns the
// plan's footprints if the caller has limits. Kind and id are what was asked for.
func spanned(ctx context.Context, planner *proposal.Planner, role flotillav1.Role, planID, kind, id string) ([]*storev1.Footprint, error) {
	rights := access.Of(ctx)
	if rights.Everywhere(access.Deployer) {
		return nil, nil
	}
	footprints, err := planner.Footprints(ctx, planID)
	return footprints, rights.Conceal(role, kind, id, err, func() bool { return rights.Spans(role, footprints) })
}
