package api

import (
	"context"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
)

// Operations serves flotilla.v1.OperationService.
type Operations struct {
	flotillav1.UnimplementedOperationServiceServer
	Engine *operation.Engine
}

// ListOperations lists operations, newest first.
func (s *Operations) ListOperations(ctx context.Context, req *flotillav1.ListOperationsRequest) (*flotillav1.ListOperationsResponse, error) {
	return s.Engine.List(ctx, req)
}

// GetOperation returns one operation.
func (s *Operations) GetOperation(ctx context.Context, req *flotillav1.GetOperationRequest) (*flotillav1.GetOperationResponse, error) {
	found, err := s.Engine.Get(ctx, req.GetId())
	return &flotillav1.GetOperationResponse{Operation: found}, err
}

// WatchOperation follows an operation to its end.
func (s *Operations) WatchOperation(req *flotillav1.WatchOperationRequest, stream flotillav1.OperationService_WatchOperationServer) error {
	return s.Engine.Watch(stream.Context(), req.GetId(), func(update *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.WatchOperationResponse{Update: update})
	})
}

// CancelOperation asks for the work to stop.
func (s *Operations) CancelOperation(ctx context.Context, req *flotillav1.CancelOperationRequest) (*flotillav1.CancelOperationResponse, error) {
	found, err := s.Engine.Cancel(ctx, auth.Actor(ctx), req.GetId())
	return &flotillav1.CancelOperationResponse{Operation: found}, err
}
