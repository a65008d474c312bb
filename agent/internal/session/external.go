package session

import (
	"context"
	"fmt"
	"net"

	"github.com/nats-io/nats.go"

	"github.com/flotilla-sh/flotilla/internal/natsclient"
	"github.com/flotilla-sh/flotilla/internal/tunnel"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
)

// brokerPatience leaves time for the next NATS server when one is frozen, or its machine gone.
const brokerPatience = dialTimeout * 2 / 5

// throughNATS is the carrier for an external NATS cluster, which proves no sender
// and keeps no secret. So it is the gRPC carrier, TLS and all, inside a tunnel.
func throughNATS(settings natsclient.Settings, token *agentv1.JoinToken) carrier {
	return grpcCarrier{address: token.GetGrpcAddress(), open: func(ctx context.Context, _ string) (_ net.Conn, err error) {
		ctx, refuse := context.WithCancelCause(ctx)
		defer refuse(nil)
		t := &tunnelConn{socket: newSocket(ctx)}
		if len(settings.URLs) > 1 {
			t.socket.patience = brokerPatience
		}
		defer context.AfterFunc(ctx, t.socket.cut)()
		t.client, err = settings.Connect(
			nats.Name("flotilla-agent "+token.GetCluster()), nats.SetCustomDialer(t.socket), nats.SkipHostLookup(), nats.Timeout(t.socket.patience), nats.NoReconnect(),
			// Once the tunnel is open, whatever goes wrong shows as a gap or a silence.
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refuse(err) }))
		if err != nil {
			if t.socket.cut(); t.socket.err != nil {
				err = fmt.Errorf("%w: %w", err, t.socket.err)
			}
			return nil, err
		}
		if t.Conn, err = tunnel.Dial(ctx, t.client, tunnel.Agents(token.GetAuthority()), token.GetCluster(), tunnel.Anyone); err != nil {
			t.hangUp()
			return nil, err
		}
		return t, nil
	}}
}

// tunnelConn is a tunnel with a connection to NATS of its own.
type tunnelConn struct {
	net.Conn
	client *nats.Conn
	socket *socket
}

// Close lets the tunnel's last message leave, unless the link is dead.
func (t *tunnelConn) Close() error {
	defer t.hangUp()
	ctx, cancel := context.WithTimeout(context.Background(), hangUpTimeout)
	defer cancel()
	context.AfterFunc(ctx, t.socket.cut)
	err := t.Conn.Close()
	_ = t.client.FlushWithContext(ctx)
	return err
}

func (t *tunnelConn) hangUp() {
	t.socket.cut()
	t.client.Close()
}
