package api

import (
	"cmp"
	"context"
	"slices"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/audit"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
)

// Access serves flotilla.v1.AccessService.
type Access struct {
	flotillav1.UnimplementedAccessServiceServer
	Guard    *access.Guard
	Bindings *access.Bindings
}

// CreateBinding gives a user or a group a role.
func (s *Access) CreateBinding(ctx context.Context, req *flotillav1.CreateBindingRequest) (*flotillav1.CreateBindingResponse, error) {
	binding, err := s.Bindings.Create(ctx, access.Of(ctx), req.GetBinding())
	return &flotillav1.CreateBindingResponse{Binding: binding}, err
}

// DeleteBinding takes a role away.
func (s *Access) DeleteBinding(ctx context.Context, req *flotillav1.DeleteBindingRequest) (*flotillav1.DeleteBindingResponse, error) {
	binding, err := s.Bindings.Delete(ctx, access.Of(ctx), req.GetId())
	return &flotillav1.DeleteBindingResponse{Binding: binding}, err
}

// ListBindings lists the bindings that the caller manages.
func (s *Access) ListBindings(ctx context.Context, _ *flotillav1.ListBindingsRequest) (*flotillav1.ListBindingsResponse, error) {
	all, err := s.Bindings.All(ctx)
	if rights := access.Of(ctx); !rights.Everywhere(access.Admin) {
		all = slices.DeleteFunc(all, func(binding *flotillav1.Binding) bool { return !rights.Manages(binding.GetGrant()) })
	}
	return &flotillav1.ListBindingsResponse{Bindings: all}, err
}

// CheckAccess says what role a user has somewhere.
func (s *Access) CheckAccess(ctx context.Context, req *flotillav1.CheckAccessRequest) (_ *flotillav1.CheckAccessResponse, err error) {
	rights := access.Of(ctx)
	if req.GetUser() != "" || len(req.GetGroups()) > 0 {
		if err := rights.Need(access.Admin, confine.Cluster, confine.Cluster); err != nil {
			return nil, err
		}
		if !access.Bindable(req.GetUser()) {
			return nil, problem.New(problem.Invalid, "%.80q is not a user whose name starts with cert: or oidc:; `flotilla token list` shows what tokens may do", req.GetUser())
		}
		if rights, err = s.Guard.RightsOf(ctx, auth.User{Name: req.GetUser(), Groups: req.GetGroups()}); err != nil {
			return nil, err
		}
	}
	role := rights.Role(cmp.Or(req.GetCluster(), confine.Cluster), cmp.Or(req.GetNamespace(), confine.Cluster))
	return &flotillav1.CheckAccessResponse{User: rights.Name(), Role: role, Grants: rights.Grants()}, nil
}

// Audit serves flotilla.v1.AuditService.
type Audit struct {
	flotillav1.UnimplementedAuditServiceServer
	Log *audit.Log
}

// ListAuditEntries lists the entries about what the caller is an admin of.
func (s *Audit) ListAuditEntries(ctx context.Context, req *flotillav1.ListAuditEntriesRequest) (*flotillav1.ListAuditEntriesResponse, error) {
	rights := access.Of(ctx)
	all := rights.Everywhere(access.Admin)
	return s.Log.List(ctx, req, func(entry *flotillav1.AuditEntry) bool {
		return all || entry.GetCluster() != "" && rights.Role(entry.GetCluster(), cmp.Or(entry.GetNamespace(), confine.Cluster)) >= access.Admin
	})
}
