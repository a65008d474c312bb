package link

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/flotilla-sh/flotilla/internal/version"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
)

// Relay is a session between two replicas, in which one stands for the agents of
// all the clusters that it holds. They share its window and its content, so a
// chart that goes to many of them crosses once.
type Relay struct {
	client *Client
}

// OpenRelay is the handshake of the replica that makes the calls.
func OpenRelay(ctx context.Context, conn *Conn) (*Relay, error) {
	hello, err := AwaitAgent(ctx, conn)
	if err != nil {
		return nil, err
	}
	return &Relay{client: Welcome(conn, hello)}, nil
}

// Cluster returns the module of one of the other replica's clusters.
func (r *Relay) Cluster(name string) *Client {
	client := *r.client
	client.cluster = name
	return &client
}

// Err returns why the session ended, or nil while it lasts.
func (r *Relay) Err() error { return r.client.conn.Err() }

// ServeRelay is the handshake of the other replica, and then Serve for the
// clusters that held finds.
func ServeRelay(ctx context.Context, conn *Conn, held func(cluster string) (module.Cluster, error), log hclog.Logger) error {
	// Whether an agent honours a caller is checked again on that agent's own session.
	conn.Greet(&agentv1.Hello{Protocol: Protocol, Version: version.String(), ContentCache: contentCache, HonoursCaller: true})
	if _, err := conn.Greeting(ctx); err != nil {
		return err
	}
	return serveAll(ctx, conn, held, log)
}
