package remote

import (
	"context"
	"strings"

	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"

	"github.com/flotilla-sh/flotilla/internal/tunnel"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// OnlyAgentsInTunnels is a tap.ServerInHandle. It keeps NATS from being a way
// around a firewall that stands before the users' services.
func OnlyAgentsInTunnels(ctx context.Context, call *tap.Info) (context.Context, error) {
	if tunnelled(ctx) && !strings.HasPrefix(call.FullMethodName, "/"+agentv1.AgentService_ServiceDesc.ServiceName+"/") {
		return ctx, problem.ToStatus(problem.New(problem.PermissionDenied, "permission denied: only agents are served through NATS"))
	}
	return ctx, nil
}

func tunnelled(ctx context.Context) bool {
	caller, ok := peer.FromContext(ctx)
	return ok && caller.Addr.Network() == tunnel.Network
}
