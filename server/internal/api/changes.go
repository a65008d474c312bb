package api

import (
	"context"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
)

func (s *Releases) submit(ctx context.Context, change *flotillav1.Change, send func(*flotillav1.OperationUpdate) error) error {
	req, err := s.admit(ctx, change)
	if err != nil {
		return err
	}
	// Each user has keys of its own, so that none can join, or find out about,
	// another's operation or a rollout's. Those of the first user are as they always were.
	key, mandate := req.Submit.GetIdempotencyKey(), req.Gate.Mandate()
	if key != "" && mandate.GetUser() != confine.Founder {
		req.Submit.IdempotencyKey = mandate.GetUser() + "\x00" + key
	}
	return s.Engine.Submit(ctx, mandate, change, showing(ctx, s.Engine, req.Release, "", send))
}

// admit returns a change's request under the caller's mandate.
func (s *Releases) admit(ctx context.Context, change *flotillav1.Change) (draft.Request, error) {
	rights, req := access.Of(ctx), draft.RequestOf(change)
	if err := req.Check(); err != nil {
		return req, err
	}
	mandate, err := rights.Mandate(req.Release)
	if err != nil {
		return req, err
	}
	return req.Under(mandate), s.Uploads.Check(ctx, rights, req.Uploads()...)
}

// InstallRelease installs a chart.
func (s *Releases) InstallRelease(req *flotillav1.InstallReleaseRequest, stream flotillav1.ReleaseService_InstallReleaseServer) error {
	change := &flotillav1.Change{Request: &flotillav1.Change_Install{Install: req}}
	return s.submit(stream.Context(), change, func(update *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.InstallReleaseResponse{Update: update})
	})
}

// UpgradeRelease makes a new revision from a chart.
func (s *Releases) UpgradeRelease(req *flotillav1.UpgradeReleaseRequest, stream flotillav1.ReleaseService_UpgradeReleaseServer) error {
	change := &flotillav1.Change{Request: &flotillav1.Change_Upgrade{Upgrade: req}}
	return s.submit(stream.Context(), change, func(update *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.UpgradeReleaseResponse{Update: update})
	})
}

// RollbackRelease makes a new revision from an earlier one.
func (s *Releases) RollbackRelease(req *flotillav1.RollbackReleaseRequest, stream flotillav1.ReleaseService_RollbackReleaseServer) error {
	change := &flotillav1.Change{Request: &flotillav1.Change_Rollback{Rollback: req}}
	return s.submit(stream.Context(), change, func(update *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.RollbackReleaseResponse{Update: update})
	})
}

// UninstallRelease removes a release's objects.
func (s *Releases) UninstallRelease(req *flotillav1.UninstallReleaseRequest, stream flotillav1.ReleaseService_UninstallReleaseServer) error {
	change := &flotillav1.Change{Request: &flotillav1.Change_Uninstall{Uninstall: req}}
	return s.submit(stream.Context(), change, func(update *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.UninstallReleaseResponse{Update: update})
	})
}

// TestRelease runs a release's tests.
func (s *Releases) TestRelease(req *flotillav1.TestReleaseRequest, stream flotillav1.ReleaseService_TestReleaseServer) error {
	change := &flotillav1.Change{Request: &flotillav1.Change_Test{Test: req}}
	return s.submit(stream.Context(), change, func(update *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.TestReleaseResponse{Update: update})
	})
}

// AdoptRelease takes over a Helm release.
func (s *Releases) AdoptRelease(req *flotillav1.AdoptReleaseRequest, stream flotillav1.ReleaseService_AdoptReleaseServer) error {
	change := &flotillav1.Change{Request: &flotillav1.Change_Adopt{Adopt: req}}
	return s.submit(stream.Context(), change, func(update *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.AdoptReleaseResponse{Update: update})
	})
}

// EjectRelease leaves a release to Helm.
func (s *Releases) EjectRelease(req *flotillav1.EjectReleaseRequest, stream flotillav1.ReleaseService_EjectReleaseServer) error {
	change := &flotillav1.Change{Request: &flotillav1.Change_Eject{Eject: req}}
	return s.submit(stream.Context(), change, func(update *flotillav1.OperationUpdate) error {
		return stream.Send(&flotillav1.EjectReleaseResponse{Update: update})
	})
}
