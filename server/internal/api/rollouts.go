package api

import (
	"context"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/rollout"
)

// Rollouts serves flotilla.v1.RolloutService.
type Rollouts struct {
	flotillav1.UnimplementedRolloutServiceServer
	Service *rollout.Service
}

// ListRollouts lists rollouts, newest first.
func (s *Rollouts) ListRollouts(ctx context.Context, req *flotillav1.ListRolloutsRequest) (*flotillav1.ListRolloutsResponse, error) {
	return s.Service.List(ctx, req)
}

// WatchRollout follows a rollout until it is at rest.
func (s *Rollouts) WatchRollout(req *flotillav1.WatchRolloutRequest, stream flotillav1.RolloutService_WatchRolloutServer) error {
	return s.Service.Watch(stream.Context(), req.GetId(), func(r *flotillav1.Rollout) error {
		return stream.Send(&flotillav1.WatchRolloutResponse{Rollout: r})
	})
}

// ApplyPlan starts a plan's rollout.
func (s *Rollouts) ApplyPlan(ctx context.Context, req *flotillav1.ApplyPlanRequest) (*flotillav1.ApplyPlanResponse, error) {
	r, err := s.Service.Apply(ctx, auth.Actor(ctx), req)
	return &flotillav1.ApplyPlanResponse{Rollout: r}, err
}

// GetRollout returns one rollout.
func (s *Rollouts) GetRollout(ctx context.Context, req *flotillav1.GetRolloutRequest) (*flotillav1.GetRolloutResponse, error) {
	r, err := s.Service.Get(ctx, req.GetId())
	return &flotillav1.GetRolloutResponse{Rollout: r}, err
}

// ApproveRollout lets the wave that waits begin.
func (s *Rollouts) ApproveRollout(ctx context.Context, req *flotillav1.ApproveRolloutRequest) (*flotillav1.ApproveRolloutResponse, error) {
	r, err := s.Service.Approve(ctx, auth.Actor(ctx), req.GetId(), req.GetWave())
	return &flotillav1.ApproveRolloutResponse{Rollout: r}, err
}

// PauseRollout begins nothing more.
func (s *Rollouts) PauseRollout(ctx context.Context, req *flotillav1.PauseRolloutRequest) (*flotillav1.PauseRolloutResponse, error) {
	r, err := s.Service.Pause(ctx, auth.Actor(ctx), req.GetId())
	return &flotillav1.PauseRolloutResponse{Rollout: r}, err
}

// ResumeRollout goes on after a pause or a halt.
func (s *Rollouts) ResumeRollout(ctx context.Context, req *flotillav1.ResumeRolloutRequest) (*flotillav1.ResumeRolloutResponse, error) {
	r, err := s.Service.Resume(ctx, auth.Actor(ctx), req)
	return &flotillav1.ResumeRolloutResponse{Rollout: r}, err
}

// UndoRollout takes back what a rollout did.
func (s *Rollouts) UndoRollout(ctx context.Context, req *flotillav1.UndoRolloutRequest) (*flotillav1.UndoRolloutResponse, error) {
	r, err := s.Service.Undo(ctx, auth.Actor(ctx), req.GetId())
	return &flotillav1.UndoRolloutResponse{Rollout: r}, err
}
