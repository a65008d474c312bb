package api

import (
	"context"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/proposal"
)

// Plans serves flotilla.v1.PlanService.
type Plans struct {
	flotillav1.UnimplementedPlanServiceServer
	Planner *proposal.Planner
}

// CreatePlan works out and saves a plan.
func (s *Plans) CreatePlan(ctx context.Context, req *flotillav1.CreatePlanRequest) (*flotillav1.CreatePlanResponse, error) {
	plan, err := s.Planner.Create(ctx, auth.Actor(ctx), req)
	return &flotillav1.CreatePlanResponse{Plan: plan}, err
}

// GetPlan returns a saved plan.
func (s *Plans) GetPlan(ctx context.Context, req *flotillav1.GetPlanRequest) (*flotillav1.GetPlanResponse, error) {
	plan, err := s.Planner.Get(ctx, req.GetId())
	return &flotillav1.GetPlanResponse{Plan: plan}, err
}
