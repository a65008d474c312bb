// Package remote is the server's end of the agent protocol's gRPC carrier.
// It also serves the agents that come through an external NATS cluster, which
// speak gRPC inside a tunnel. Package broker is the carrier of the embedded one.
package remote

import (
	"context"

	"github.com/flotilla-sh/flotilla/internal/link"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/cluster"
)

// Service is the AgentService. It must be served behind an access.Guard.
type Service struct {
	agentv1.UnimplementedAgentServiceServer
	registry *cluster.Registry
}

// NewService returns the AgentService of a registry.
func NewService(registry *cluster.Registry) *Service { return &Service{registry: registry} }

// Enrol implements agentv1.AgentServiceServer.
func (s *Service) Enrol(ctx context.Context, request *agentv1.EnrolRequest) (*agentv1.EnrolResponse, error) {
	return s.registry.Enrol(ctx, request)
}

// Connect implements agentv1.AgentServiceServer.
func (s *Service) Connect(stream agentv1.AgentService_ConnectServer) error {
	conn := link.NewConn(link.ServerSide, func(frame *agentv1.Frame) error {
		return stream.Send(&agentv1.ConnectResponse{Frame: frame})
	})
	// Only the return of this method interrupts Recv, so it can't be waited for.
	go link.Feed(conn, stream.Recv, func(error) error { return problem.New(problem.Unavailable, "the agent's connection closed") })
	transport := flotillav1.Transport_TRANSPORT_GRPC
	if tunnelled(stream.Context()) {
		transport = flotillav1.Transport_TRANSPORT_NATS
	}
	s.registry.Serve(auth.CallingAgent(stream.Context()), transport, conn)
	return conn.Err()
}
