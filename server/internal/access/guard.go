// Package access decides what a caller may do.
package access

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

// Users tells who a caller is, as auth.Users does.
type Users interface {
	Identify(ctx context.Context) (auth.User, error)
}

// Guard stands before every RPC.
type Guard struct {
	users       Users
	permissions map[string]permission
}

// NewGuard returns a Guard for these users.
func NewGuard(users Users) *Guard { return &Guard{users: users, permissions: permissions()} }

// Admit returns ctx with the caller in it, if the caller may use the method.
func (g *Guard) Admit(ctx context.Context, method string) (context.Context, error) {
	switch needs := g.permissions[method]; needs.credential {
	case userToken:
		return g.admitUser(ctx, method, needs.role)
	case agentCertificate:
		return admitAgent(ctx)
	case inRequest:
		return ctx, nil
	default:
		return nil, problem.New(problem.PermissionDenied, "permission denied: nobody may call %s", method)
	}
}

func (g *Guard) admitUser(ctx context.Context, method string, least flotillav1.Role) (context.Context, error) {
	user, err := g.users.Identify(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(user.Grants, func(grant *flotillav1.Grant) bool { return grant.GetRole() >= least }) {
		return nil, problem.New(problem.PermissionDenied, "permission denied: %s needs the role %s, which %s does not have",
			method[strings.LastIndex(method, "/")+1:], roleName(least), user.Name)
	}
	return auth.WithUser(ctx, user), nil
}

func admitAgent(ctx context.Context) (context.Context, error) {
	if caller, ok := peer.FromContext(ctx); ok {
		info, _ := caller.AuthInfo.(credentials.TLSInfo)
		if agent, ok := auth.AgentOf(&info.State); ok {
			return auth.WithAgent(ctx, agent), nil
		}
	}
	return nil, problem.New(problem.Unauthenticated, "a session needs an agent's certificate")
}

func roleName(role flotillav1.Role) string {
	return strings.ToLower(strings.TrimPrefix(role.String(), "ROLE_"))
}
