package client

import (
	"context"
	"math"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/flotilla-sh/flotilla/internal/version"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Client is a connection to one server. It is safe for concurrent use.
type Client struct {
	conn *grpc.ClientConn
}

// New starts connecting to the server and returns without waiting for it. If
// the server can't be reached, calls fail with problem.Unavailable.
func New(config Config) (*Client, error) { return NewWithDialer(config, nil) }

// NewWithDialer is New for a server that is reached through a tunnel: dial,
// unless it is nil, opens each connection. TLS runs within that, and still
// checks the certificate against config.Server.
func NewWithDialer(config Config, dial func(ctx context.Context, address string) (net.Conn, error)) (*Client, error) {
	if _, _, err := net.SplitHostPort(config.Server); err != nil {
		return nil, problem.New(problem.Invalid, "the server's address must be HOST:PORT, not %q", config.Server)
	}
	secure, err := config.tls()
	if err != nil {
		return nil, err
	}
	translate := translator{server: config.Server}
	// Passthrough leaves the name to the dialer, which saves gRPC's own DNS queries.
	conn, err := grpc.NewClient("passthrough:///"+config.Server,
		grpc.WithTransportCredentials(credentials.NewTLS(secure)),
		grpc.WithPerRPCCredentials(bearer{config.Token, config.TokenSource}),
		grpc.WithContextDialer(dial),
		grpc.WithUserAgent("flotilla/"+version.String()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		// Large windows from the start spare a manifest round trips on a slow link.
		grpc.WithInitialWindowSize(16<<20),
		grpc.WithInitialConnWindowSize(16<<20),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstRetry, Multiplier: 2, Jitter: 0.2, MaxDelay: lastRetry},
			MinConnectTimeout: 10 * time.Second,
		}),
		// A stream that waits for a slow hook is silent, and so is a dead link.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 15 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithUnaryInterceptor(translate.unary),
		grpc.WithChainUnaryInterceptor(askAgain),
		grpc.WithStreamInterceptor(translate.stream),
	)
	if err != nil {
		return nil, problem.New(problem.Invalid, "server %q: %w", config.Server, err)
	}
	conn.Connect()
	return &Client{conn: conn}, nil
}

// Close ends the connection. Operations go on.
func (c *Client) Close() error { return c.conn.Close() }

// Releases returns the calls on releases. To change one, prefer Submit.
func (c *Client) Releases() flotillav1.ReleaseServiceClient {
	return flotillav1.NewReleaseServiceClient(c.conn)
}

// Clusters returns the calls on clusters.
func (c *Client) Clusters() flotillav1.ClusterServiceClient {
	return flotillav1.NewClusterServiceClient(c.conn)
}

// Operations returns the calls on operations. To follow one, prefer Watch.
func (c *Client) Operations() flotillav1.OperationServiceClient {
	return flotillav1.NewOperationServiceClient(c.conn)
}
