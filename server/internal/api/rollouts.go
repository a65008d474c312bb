package api

import (
	"context"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/proposal"
	"github.com/flotilla-sh/flotilla/server/internal/rollout"
)

// Rollouts serves flotilla.v1.RolloutService. A rollout is one thing: a caller
// needs its role on all of the plan, or is told nothing of it.
type Rollouts struct {
	flotillav1.UnimplementedRolloutServiceServer
	Service *rollout.Service
	Planner *proposal.Planner
}

func (s *Rollouts) need(ctx context.Context, role flotillav1.Role, id string) ([]*storev1.Footprint, error) {
	return spanned(ctx, s.Planner, role, rollout.PlanOf(id), "rollout", id)
}

// view returns what makes a rollout fit for the caller to see.
func (s *Rollouts) view(ctx context.Context, id string) (func(*flotillav1.Rollout) *flotillav1.Rollout, error) {
	footprints, err := s.need(ctx, access.Viewer, id)
	if access.Of(ctx).Spans(access.Deployer, footprints) {
		return func(r *flotillav1.Rollout) *flotillav1.Rollout { return r }, err
	}
	return withholdRollout, err
}

// ListRollouts lists rollouts, newest first.
func (s *Rollouts) ListRollouts(ctx context.Context, req *flotillav1.ListRolloutsRequest) (*flotillav1.ListRolloutsResponse, error) {
	all := access.Of(ctx).Everywhere(access.Viewer)
	return s.Service.List(ctx, req, func(r *flotillav1.Rollout) (bool, error) {
		if all {
			return true, nil
		}
		_, err := s.need(ctx, access.Viewer, r.GetId())
		if problem.Is(err, problem.PermissionDenied) {
			return false, nil
		}
		return true, err
	})
}

// WatchRollout follows a rollout until it is at rest.
func (s *Rollouts) WatchRollout(req *flotillav1.WatchRolloutRequest, stream flotillav1.RolloutService_WatchRolloutServer) error {
	fit, err := s.view(stream.Context(), req.GetId())
	if err != nil {
		return err
	}
	return s.Service.Watch(stream.Context(), req.GetId(), func(r *flotillav1.Rollout) error {
		return stream.Send(&flotillav1.WatchRolloutResponse{Rollout: fit(r)})
	})
}

// ApplyPlan starts a plan's rollout.
func (s *Rollouts) ApplyPlan(ctx context.Context, req *flotillav1.ApplyPlanRequest) (*flotillav1.ApplyPlanResponse, error) {
	footprints, err := spanned(ctx, s.Planner, access.Deployer, req.GetPlanId(), "plan", req.GetPlanId())
	if err != nil {
		return nil, err
	}
	r, err := s.Service.Apply(ctx, access.Of(ctx).Commission(footprints), req)
	return &flotillav1.ApplyPlanResponse{Rollout: r}, err
}

// GetRollout returns one rollout.
func (s *Rollouts) GetRollout(ctx context.Context, req *flotillav1.GetRolloutRequest) (*flotillav1.GetRolloutResponse, error) {
	fit, err := s.view(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	r, err := s.Service.Get(ctx, req.GetId())
	return &flotillav1.GetRolloutResponse{Rollout: fit(r)}, err
}

// ApproveRollout lets the wave that waits begin.
func (s *Rollouts) ApproveRollout(ctx context.Context, req *flotillav1.ApproveRolloutRequest) (*flotillav1.ApproveRolloutResponse, error) {
	if _, err := s.need(ctx, access.Deployer, req.GetId()); err != nil {
		return nil, err
	}
	r, err := s.Service.Approve(ctx, access.Of(ctx).Name(), req.GetId(), req.GetWave())
	return &flotillav1.ApproveRolloutResponse{Rollout: r}, err
}

// PauseRollout begins nothing more.
func (s *Rollouts) PauseRollout(ctx context.Context, req *flotillav1.PauseRolloutRequest) (*flotillav1.PauseRolloutResponse, error) {
	if _, err := s.need(ctx, access.Deployer, req.GetId()); err != nil {
		return nil, err
	}
	r, err := s.Service.Pause(ctx, access.Of(ctx).Name(), req.GetId())
	return &flotillav1.PauseRolloutResponse{Rollout: r}, err
}

// ResumeRollout goes on after a pause or a halt.
func (s *Rollouts) ResumeRollout(ctx context.Context, req *flotillav1.ResumeRolloutRequest) (*flotillav1.ResumeRolloutResponse, error) {
	if _, err := s.need(ctx, access.Deployer, req.GetId()); err != nil {
		return nil, err
	}
	r, err := s.Service.Resume(ctx, access.Of(ctx).Name(), req)
	return &flotillav1.ResumeRolloutResponse{Rollout: r}, err
}

// UndoRollout takes back what a rollout did.
func (s *Rollouts) UndoRollout(ctx context.Context, req *flotillav1.UndoRolloutRequest) (*flotillav1.UndoRolloutResponse, error) {
	footprints, err := s.need(ctx, access.Deployer, req.GetId())
	if err != nil {
		return nil, err
	}
	r, err := s.Service.Undo(ctx, access.Of(ctx).Commission(footprints), req.GetId())
	return &flotillav1.UndoRolloutResponse{Rollout: r}, err
}
