package session

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/internal/version"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// grpcWindow is above the session's own window, which is then the only limit.
// gRPC's begins at 64 KiB, and takes many round trips to grow.
const grpcWindow = 2 << 20

type grpcCarrier struct {
	address string
	// open makes the connection in which TLS runs.
	open func(ctx context.Context, address string) (net.Conn, error)
}

func (c grpcCarrier) connect(secure *tls.Config) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+c.address,
		grpc.WithTransportCredentials(credentials.NewTLS(secure)),
		grpc.WithContextDialer(c.open),
		grpc.WithStaticStreamWindowSize(grpcWindow), grpc.WithStaticConnWindowSize(grpcWindow),
		grpc.WithUserAgent("flotilla-agent/"+version.String()))
}

func (c grpcCarrier) enrol(ctx context.Context, secure *tls.Config, request *agentv1.EnrolRequest) (*agentv1.EnrolResponse, error) {
	client, err := c.connect(secure)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	response, err := agentv1.NewAgentServiceClient(client).Enrol(ctx, request)
	return response, problem.FromStatus(err)
}

func (c grpcCarrier) dial(ctx context.Context, secure *tls.Config) (*link.Conn, func(), error) {
	client, err := c.connect(secure)
	if err != nil {
		return nil, nil, err
	}
	dialled := context.AfterFunc(ctx, func() { _ = client.Close() })
	stream, err := agentv1.NewAgentServiceClient(client).Connect(context.WithoutCancel(ctx))
	if !dialled() {
		return nil, nil, ctx.Err()
	}
	if err != nil {
		_ = client.Close()
		return nil, nil, problem.FromStatus(err)
	}

	conn := link.NewConn(link.AgentSide, func(frame *agentv1.Frame) error {
		return stream.Send(&agentv1.ConnectRequest{Frame: frame})
	})
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		link.Feed(conn, stream.Recv, problem.FromStatus)
	}()
	return conn, func() {
		// The server ends the stream once it has read the last frame.
		select {
		case <-ended:
		case <-time.After(hangUpTimeout):
		}
		_ = client.Close()
		<-ended
	}, nil
}
