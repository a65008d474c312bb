// Package access decides what a caller may do, and has every change and refusal
// audited. Package auth says who the caller is, and package confine holds the
// work that a call leaves behind to the same limits.
package access

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/audit"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

// Users tells who a caller is, as auth.Users does.
type Users interface {
	Identify(ctx context.Context) (auth.User, error)
}

// Parts are what a Guard works with.
type Parts struct {
	Users    Users
	Bindings *Bindings
	Labels   Labels
	Audit    *audit.Log
}

// Guard stands before every RPC.
type Guard struct {
	parts       Parts
	permissions map[string]permission
}

// NewGuard returns a Guard.
func NewGuard(parts Parts) *Guard { return &Guard{parts: parts, permissions: permissions()} }

// RightsOf returns what a user may do now.
func (g *Guard) RightsOf(ctx context.Context, user auth.User) (*Rights, error) {
	user, err := g.parts.Bindings.grantTo(ctx, user)
	return newRights(ctx, user, g.parts.Labels), err
}

// Unary is a grpc.UnaryServerInterceptor.
func (g *Guard) Unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	c := g.newCall(ctx, info.FullMethod)
	if ctx, err = c.admit(ctx); err == nil {
		err = c.request(ctx, request.(proto.Message))
	}
	if err == nil {
		response, err = handler(ctx, request)
	}
	if err == nil {
		err = c.respond(ctx, response.(proto.Message))
	}
	if err = c.end(ctx, err); err != nil {
		return nil, err
	}
	return response, nil
}

// admit returns ctx with the caller in it, if the caller may use the method anywhere.
func (c *call) admit(ctx context.Context) (context.Context, error) {
	switch c.needs.credential {
	case userCredential:
		return c.admitUser(ctx)
	case agentCertificate:
		return c.admitAgent(ctx)
	case inRequest:
		c.delegated = true
		return ctx, nil
	default:
		return ctx, problem.New(problem.PermissionDenied, "permission denied: nobody may call %s", c.method)
	}
}

func (c *call) admitUser(ctx context.Context) (_ context.Context, err error) {
	if c.user, err = c.parts.Users.Identify(ctx); err != nil {
		return ctx, err
	}
	c.entry.User, c.entry.Credential = c.user.Name, c.user.Credential
	if c.rights, err = c.RightsOf(ctx, c.user); err != nil {
		return ctx, err
	}
	return context.WithValue(auth.WithUser(ctx, c.rights.user), rightsKey{}, c.rights), nil
}

func (c *call) admitAgent(ctx context.Context) (context.Context, error) {
	if caller, ok := peer.FromContext(ctx); ok {
		info, _ := caller.AuthInfo.(credentials.TLSInfo)
		if agent, ok := auth.AgentOf(&info.State); ok {
			c.delegated = true
			return auth.WithAgent(ctx, agent), nil
		}
	}
	return ctx, problem.New(problem.Unauthenticated, "a session needs an agent's certificate")
}

func (c *call) name() string { return c.method[strings.LastIndex(c.method, "/")+1:] }
