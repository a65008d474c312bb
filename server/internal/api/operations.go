package api

import (
	"cmp"
	"context"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// Operations serves flotilla.v1.OperationService.
type Operations struct {
	flotillav1.UnimplementedOperationServiceServer
	Engine *operation.Engine
	Ledger *release.Ledger
}

// find returns an operation of a release that the caller may see.
func (s *Operations) find(ctx context.Context, id string) (*flotillav1.Operation, error) {
	rights := access.Of(ctx)
	found, err := s.Engine.Get(ctx, id)
	if err := rights.Conceal(access.Viewer, "operation", id, err, func() bool { return rights.Views(found.GetRelease()) }); err != nil {
		return nil, err
	}
	return found, nil
}

// ListOperations lists operations, newest first.
func (s *Operations) ListOperations(ctx context.Context, req *flotillav1.ListOperationsRequest) (*flotillav1.ListOperationsResponse, error) {
	rights := access.Of(ctx)
	if err := narrowed(rights, req.GetRelease().GetCluster()); err != nil {
		return nil, err
	}
	page, err := s.Engine.List(ctx, req, rights.Views)
	for i, found := range page.GetOperations() {
		page.Operations[i] = shown(rights, found)
	}
	return page, err
}

// GetOperation returns one operation.
func (s *Operations) GetOperation(ctx context.Context, req *flotillav1.GetOperationRequest) (*flotillav1.GetOperationResponse, error) {
	found, err := s.find(ctx, req.GetId())
	return &flotillav1.GetOperationResponse{Operation: shown(access.Of(ctx), found)}, err
}

// WatchOperation follows an operation to its end.
func (s *Operations) WatchOperation(req *flotillav1.WatchOperationRequest, stream flotillav1.OperationService_WatchOperationServer) error {
	ctx := stream.Context()
	found, err := s.find(ctx, req.GetId())
	if err != nil {
		return err
	}
	return s.Engine.Watch(ctx, req.GetId(), showing(ctx, s.Engine, found.GetRelease(), req.GetId(), func(update *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.WatchOperationResponse{Update: update})
	}))
}

// CancelOperation asks for the work to stop.
func (s *Operations) CancelOperation(ctx context.Context, req *flotillav1.CancelOperationRequest) (*flotillav1.CancelOperationResponse, error) {
	rights := access.Of(ctx)
	found, err := s.find(ctx, req.GetId())
	if err := cmp.Or(err, rights.NeedReach(access.Deployer, found.GetRelease(), found.GetReach())); err != nil {
		return nil, err
	}
	// An operation has no reach of its own until it has been prepared.
	if found.GetActor() != rights.Name() {
		if err := mayHold(ctx, s.Ledger, found.GetRelease()); err != nil {
			return nil, err
		}
	}
	found, err = s.Engine.Cancel(ctx, rights.Name(), req.GetId())
	return &flotillav1.CancelOperationResponse{Operation: shown(rights, found)}, err
}

// showing returns send for updates as the caller may see them. The ID may be empty.
func showing(ctx context.Context, engine *operation.Engine, ref *flotillav1.ReleaseRef, id string, send func(*flotillav1.OperationUpdate) error) func(*flotillav1.OperationUpdate) error {
	rights := access.Of(ctx)
	if rights.Role(ref.GetCluster(), confine.Cluster) >= access.Deployer {
		return send
	}
	return func(update *flotillav1.OperationUpdate) error {
		// An update with the operation comes first.
		id = cmp.Or(update.GetOperation().GetId(), id)
		events := update.GetEvents()
		if len(events) > 0 {
			// How far the operation reaches is stored before its events happen, and is not sent again for that.
			now, err := engine.Get(ctx, id)
			if err != nil {
				return err
			}
			if !rights.Covers(access.Deployer, ref, now.GetReach()) {
				events = withholdEvents(rights, ref, events)
			}
		}
		return send(&flotillav1.OperationUpdate{Operation: shown(rights, update.GetOperation()), Events: events})
	}
}
