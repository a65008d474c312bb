package client_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

var errGone = problem.ToStatus(problem.New(problem.Unavailable, "shutting down"))

// note records a call, and reports whether it is the first.
func (s *server) note(call, key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls, s.keys = append(s.calls, call), append(s.keys, key)
	return slices.Index(s.calls, call) == len(s.calls)-1
}

// ApplyPlan loses its first answer.
func (s *server) ApplyPlan(_ context.Context, request *flotillav1.ApplyPlanRequest) (*flotillav1.ApplyPlanResponse, error) {
	if s.note("apply", request.GetIdempotencyKey()) {
		return nil, errGone
	}
	return &flotillav1.ApplyPlanResponse{Rollout: &flotillav1.Rollout{Id: request.GetPlanId()}}, nil
}

// WatchRollout breaks off the first time, and always for the rollout "lost".
func (s *server) WatchRollout(request *flotillav1.WatchRolloutRequest, stream grpc.ServerStreamingServer[flotillav1.WatchRolloutResponse]) error {
	if s.note("watch", "") || request.GetId() == "lost" {
		return errGone
	}
	return stream.Send(&flotillav1.WatchRolloutResponse{Rollout: &flotillav1.Rollout{Id: request.GetId(), AtRest: true}})
}

func (s *server) GetRollout(context.Context, *flotillav1.GetRolloutRequest) (*flotillav1.GetRolloutResponse, error) {
	waves := []*flotillav1.RolloutWave{{Name: "canary", State: flotillav1.WaveState_WAVE_STATE_DONE}, {Name: "prod", State: flotillav1.WaveState_WAVE_STATE_PENDING}}
	return &flotillav1.GetRolloutResponse{Rollout: &flotillav1.Rollout{Id: "r-1", AtRest: true, Waves: waves}}, nil
}

// ApproveRollout takes effect the first time, and loses that answer.
func (s *server) ApproveRollout(_ context.Context, request *flotillav1.ApproveRolloutRequest) (*flotillav1.ApproveRolloutResponse, error) {
	if s.note("approve", request.GetWave()) {
		return nil, errGone
	}
	return nil, problem.ToStatus(problem.New(problem.Conflict, "another wave waits"))
}

func TestApplyPlanIsRepeatedWithOneKey(t *testing.T) {
	s, c := serve(t)
	rollout, err := c.ApplyPlan(t.Context(), &flotillav1.ApplyPlanRequest{PlanId: "p-1"}, client.RolloutOptions{})
	calls, keys := s.seen()
	if err != nil || !rollout.GetAtRest() || !slices.Equal(calls, []string{"apply", "apply", "watch", "watch"}) || keys[0] == "" || keys[0] != keys[1] {
		t.Errorf("%v, %v, after %q with the keys %q", rollout, err, calls, keys)
	}
}

func TestARepeatedApprovalIsForTheSameWave(t *testing.T) {
	s, c := serve(t)
	request := &flotillav1.ApproveRolloutRequest{Id: "r-1"}
	_, err := c.ApproveRollout(t.Context(), request, client.RolloutOptions{})
	if _, waves := s.seen(); err != nil || !slices.Equal(waves, []string{"prod", "prod"}) {
		t.Errorf("%v, after approving %q", err, waves)
	}
	if _, err := c.ApproveRollout(t.Context(), request, client.RolloutOptions{}); !problem.Is(err, problem.Conflict) {
		t.Errorf("a refusal at the first attempt gave %v", err)
	}
}

func TestALostServerLeavesARolloutIncomplete(t *testing.T) {
	s, c := serve(t)
	rollout, err := c.ApplyPlan(t.Context(), &flotillav1.ApplyPlanRequest{PlanId: "lost"}, client.RolloutOptions{Patience: time.Nanosecond})
	if lost, ok := errors.AsType[*client.IncompleteError](err); !ok || lost.IdempotencyKey == "" {
		t.Errorf("%v, %v", rollout, err)
	}
	s.web.Close()
	_, err = connect(t, s.config).ApplyPlan(t.Context(), &flotillav1.ApplyPlanRequest{}, client.RolloutOptions{})
	if _, incomplete := errors.AsType[*client.IncompleteError](err); incomplete || !problem.Is(err, problem.Unavailable) {
		t.Errorf("a server that was never reached gave %v", err)
	}
}
