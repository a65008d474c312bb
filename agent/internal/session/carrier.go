package session

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/flotilla-sh/flotilla/agent/internal/proxy"
	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/internal/natsclient"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The values of --transport.
const (
	GRPC = "grpc"
	NATS = "nats"
)

const (
	// dialTimeout bounds a connection's set-up, and a whole enrolment.
	dialTimeout = 10 * time.Second
	// hangUpTimeout bounds the wait for a session's last frame to get through.
	hangUpTimeout = time.Second
)

// carrier takes the agent protocol to the server. Each call makes a connection
// of its own, and none is ever repaired.
type carrier interface {
	enrol(ctx context.Context, secure *tls.Config, request *agentv1.EnrolRequest) (*agentv1.EnrolResponse, error)
	// dial starts a session, which outlives ctx. Call hangUp after closing it.
	dial(ctx context.Context, secure *tls.Config) (conn *link.Conn, hangUp func(), err error)
}

func newCarrier(transport string, token *agentv1.JoinToken, external natsclient.Settings) (carrier, error) {
	if len(external.URLs) == 0 {
		external.URLs = token.GetNatsUrls()
	}
	switch {
	case transport == GRPC && token.GetGrpcAddress() != "":
		return grpcCarrier{address: token.GetGrpcAddress(), open: proxy.Dial}, nil
	case transport == NATS && len(external.URLs) > 0:
		_, err := external.Options()
		return throughNATS(external, token), err
	case transport == NATS && external.Given():
		return nil, problem.New(problem.Invalid, "the join token names no external NATS cluster for the --nats-* flags: add --nats-url, or leave them out")
	case transport == NATS && token.GetNatsAddress() != "":
		return natsCarrier{address: token.GetNatsAddress(), cluster: token.GetCluster()}, nil
	}
	return nil, problem.New(problem.Invalid, "the server of this join token does not offer --transport %s: use the other one", transport)
}
