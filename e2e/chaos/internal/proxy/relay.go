package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
)

// Relay passes frames between an agent and a server, on either carrier, and can
// lose, repeat or delay one, as a broker might. It gets inside TLS by consent:
// it redeems the join token itself, and the agent is given another that names
// the relay's authority.
type Relay struct {
	agentv1.UnimplementedAgentServiceServer
	// Token is for the agent.
	Token *agentv1.JoinToken

	authority tls.Certificate
	// toServer is how the relay proves to be the cluster's agent.
	toServer    *tls.Config
	natsAddress string
	upstream    *grpc.ClientConn
	server      *grpc.Server
	nats        net.Listener
	running     sync.WaitGroup

	mu      sync.Mutex
	pending *Mishap
}

// NewRelay redeems a token at a server that roots vouches for. The caller must
// Close the relay, after the connections that lead to it.
func NewRelay(ctx context.Context, token *agentv1.JoinToken, roots *x509.CertPool) (_ *Relay, err error) {
	r := &Relay{Token: proto.CloneOf(token), natsAddress: token.GetNatsAddress()}
	if r.authority, r.Token.Authority, err = newAuthority(); err != nil {
		return nil, err
	}
	if r.toServer, err = enrol(ctx, token, roots); err != nil {
		return nil, err
	}
	if r.upstream, err = dialGRPC(token.GetGrpcAddress(), r.toServer); err != nil {
		return nil, err
	}
	r.Token.GrpcAddress, r.Token.NatsAddress = testbed.FreeAddr(), testbed.FreeAddr()
	rpc, rpcErr := new(net.ListenConfig).Listen(ctx, "tcp", r.Token.GetGrpcAddress())
	r.nats, err = new(net.ListenConfig).Listen(ctx, "tcp", r.Token.GetNatsAddress())
	if err := errors.Join(rpcErr, err); err != nil {
		return nil, err
	}

	r.server = grpc.NewServer(grpc.Creds(credentials.NewTLS(r.toAgent())))
	agentv1.RegisterAgentServiceServer(r.server, r)
	r.running.Go(func() { _ = r.server.Serve(rpc) })
	r.running.Go(func() { serve(r.nats, &r.running, func(agent net.Conn) { _ = r.relayNATS(ctx, agent) }) })
	return r, nil
}

// Close returns once nothing is being relayed.
func (r *Relay) Close() {
	r.server.Stop()
	_ = r.upstream.Close()
	_ = r.nats.Close()
	r.running.Wait()
}

// Connect implements agentv1.AgentServiceServer.
func (r *Relay) Connect(agent agentv1.AgentService_ConnectServer) error {
	ctx, cancel := context.WithCancel(agent.Context())
	defer cancel()
	server, err := agentv1.NewAgentServiceClient(r.upstream).Connect(ctx)
	if err != nil {
		return err
	}
	// Its Recv ends when this call returns.
	r.running.Go(func() {
		defer cancel()
		_ = pump(r, ToServer, agent.Recv, (*agentv1.ConnectRequest).GetFrame, server.Send)
	})
	return pump(r, ToAgent, server.Recv, (*agentv1.ConnectResponse).GetFrame, agent.Send)
}
