package auth

import (
	"context"
	"strings"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

type (
	actorKey struct{}
	agentKey struct{}
)

// Actor returns the name of the user who makes a call, or "" if no user does.
func Actor(ctx context.Context) string {
	name, _ := ctx.Value(actorKey{}).(string)
	return name
}

// CallingAgent returns the agent that makes a call, or the zero Agent, whose
// key no cluster has.
func CallingAgent(ctx context.Context) Agent {
	agent, _ := ctx.Value(agentKey{}).(Agent)
	return agent
}

// Guard stands before every RPC.
type Guard struct {
	tokens      *Tokens
	permissions map[string]permission
}

// NewGuard returns a Guard that knows users by tokens.
func NewGuard(tokens *Tokens) *Guard { return &Guard{tokens: tokens, permissions: permissions()} }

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

func (g *Guard) admitUser(ctx context.Context, method string, least storev1.Role) (context.Context, error) {
	scheme, text, _ := strings.Cut(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ","), " ")
	if !strings.EqualFold(scheme, "bearer") {
		return nil, problem.New(problem.Unauthenticated, "the call has no token: give --config the server's admin.yaml, or set FLOTILLA_TOKEN")
	}
	token, err := g.tokens.Verify(ctx, text)
	if err != nil {
		return nil, err
	}
	if token.GetRole() < least {
		return nil, problem.New(problem.PermissionDenied, "permission denied: %s has the role %s, and %s needs %s",
			token.GetName(), roleName(token.GetRole()), method[strings.LastIndex(method, "/")+1:], roleName(least))
	}
	return context.WithValue(ctx, actorKey{}, token.GetName()), nil
}

func admitAgent(ctx context.Context) (context.Context, error) {
	if caller, ok := peer.FromContext(ctx); ok {
		info, _ := caller.AuthInfo.(credentials.TLSInfo)
		if agent, ok := AgentOf(&info.State); ok {
			return context.WithValue(ctx, agentKey{}, agent), nil
		}
	}
	return nil, problem.New(problem.Unauthenticated, "a session needs an agent's certificate")
}

func roleName(role storev1.Role) string {
	return strings.ToLower(strings.TrimPrefix(role.String(), "ROLE_"))
}
