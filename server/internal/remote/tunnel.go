package remote

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"

	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/internal/tunnel"
)

// TunnelOptions narrow a server to what an agent needs: one call on each
// connection, made at once, with messages of one frame. A request is read before
// its sender is known, so this bounds what credentials for NATS alone can cost.
func TunnelOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.MaxConcurrentStreams(1),
		grpc.MaxRecvMsgSize(link.MaxFrame),
		grpc.MaxHeaderListSize(16 << 10),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: 15 * time.Second, Time: 30 * time.Second, Timeout: 30 * time.Second}),
	}
}

func tunnelled(ctx context.Context) bool {
	caller, ok := peer.FromContext(ctx)
	return ok && caller.Addr.Network() == tunnel.Network
}
