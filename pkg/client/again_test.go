package client_test

import (
	"context"
	"slices"
	"testing"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// GetOperation loses its connection the first time, as does CancelOperation.
func (s *server) GetOperation(context.Context, *flotillav1.GetOperationRequest) (*flotillav1.GetOperationResponse, error) {
	if s.note("get", "") {
		s.web.CloseClientConnections()
	}
	return &flotillav1.GetOperationResponse{}, nil
}

func (s *server) CancelOperation(context.Context, *flotillav1.CancelOperationRequest) (*flotillav1.CancelOperationResponse, error) {
	if s.note("cancel", "") {
		s.web.CloseClientConnections()
	}
	return &flotillav1.CancelOperationResponse{}, nil
}

func TestOnlyAHarmlessCallIsRepeatedWhenItsConnectionBreaks(t *testing.T) {
	s, c := serve(t)
	_, read := c.Operations().GetOperation(t.Context(), &flotillav1.GetOperationRequest{})
	_, change := c.Operations().CancelOperation(t.Context(), &flotillav1.CancelOperationRequest{})
	if calls, _ := s.seen(); read != nil || !problem.Is(change, problem.Unavailable) || !slices.Equal(calls, []string{"get", "get", "cancel"}) {
		t.Errorf("the read gave %v and the change %v, after %q", read, change, calls)
	}
}

// ListOperations stands for a request that kills every server that gets it.
func (s *server) ListOperations(context.Context, *flotillav1.ListOperationsRequest) (*flotillav1.ListOperationsResponse, error) {
	s.note("list", "")
	s.web.CloseClientConnections()
	return &flotillav1.ListOperationsResponse{}, nil
}

func TestACallThatKillsServersReachesOnlyTwo(t *testing.T) {
	s, c := serve(t)
	_, err := c.Operations().ListOperations(t.Context(), &flotillav1.ListOperationsRequest{})
	if calls, _ := s.seen(); !problem.Is(err, problem.Unavailable) || len(calls) != 2 {
		t.Errorf("it gave %v after %q", err, calls)
	}
}

func TestAWatchOutlastsAnOutageOfTheStore(t *testing.T) {
	_, c := serve(t,
		func(_ context.Context, send func(flotillav1.OperationState)) error {
			send(flotillav1.OperationState_OPERATION_STATE_RUNNING)
			return problem.New(problem.Storage, "the database is restarting")
		},
		func(_ context.Context, send func(flotillav1.OperationState)) error {
			send(flotillav1.OperationState_OPERATION_STATE_SUCCEEDED)
			return nil
		})
	if operation, err := c.Watch(t.Context(), "op-1", client.WatchOptions{}); err != nil || !client.Finished(operation) {
		t.Errorf("got %v and %v", operation, err)
	}
}
